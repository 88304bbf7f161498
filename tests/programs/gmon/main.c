// Usage: main ROUNDS. Each round calls a function here and one of the same name in other.c.
// Expected: heavy 1, light 1, twin 3 * ROUNDS here and 5 * ROUNDS there, on_thread 1.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

void other(void);

static volatile long sink;

static inline __attribute__((always_inline, no_instrument_function)) void spin(long milliseconds)
{
    clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    while (clock() < end)
        for (int i = 0; i < 200000; i++)
            sink++;
}

NOINLINE void heavy(void)
{
    spin(150);
}

NOINLINE void light(void)
{
    spin(50);
}

NOINLINE static void twin(void)
{
    sink++;
}

NOINLINE void *on_thread(void *nothing)
{
    sink++;
    return nothing;
}

int main(int argc, char **argv)
{
    heavy();
    light();
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--) {
        twin();
        twin();
        twin();
        other();
    }
    pthread_t thread;
    return pthread_create(&thread, NULL, on_thread, NULL) || pthread_join(thread, NULL);
}
