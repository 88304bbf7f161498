/* Replaces malloc with an instrumented allocator. Build with -fno-builtin.
 * Expected: main 1 -> job 1000 -> (malloc 1000 -> carve 1000, free 1000).
 * The C library may add a few allocator calls outside job; none may be added inside it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static _Alignas(16) char arena[256 << 20];
static size_t used;

NOINLINE void *carve(size_t size)
{
    size_t total = 16 + ((size + 15) & ~(size_t)15);
    size_t at = __atomic_fetch_add(&used, total, __ATOMIC_RELAXED);
    if (at + total > sizeof arena)
        return NULL;
    memcpy(arena + at, &size, sizeof size);
    return arena + at + 16;
}

NOINLINE void *malloc(size_t size)
{
    void *p = carve(size);
    NO_TAIL_CALL();
    return p;
}
NOINLINE void free(void *p)
{
    (void)p;
    NO_TAIL_CALL();
}
NOINLINE void *calloc(size_t count, size_t size)
{
    return carve(count * size);
}

NOINLINE void *realloc(void *old, size_t size)
{
    size_t old_size;
    void *p = carve(size);
    if (p && old) {
        memcpy(&old_size, (char *)old - 16, sizeof old_size);
        memcpy(p, old, old_size < size ? old_size : size);
    }
    return p;
}

NOINLINE void job(void)
{
    free(malloc(32));
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        job();
    puts("ok");
    return 0;
}
