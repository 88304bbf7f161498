/* Expected: main 1 -> attempt 1000 -> (outer 1000 -> inner 1000, after 1000).
 * inner jumps back into attempt, so outer and inner never return.
 * after is always a direct child of attempt; the depth never exceeds 4.
 * The same holds when built with -Dlongjmp=_longjmp.
 */
#include <setjmp.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static jmp_buf target;

NOINLINE void after(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void inner(void)
{
    longjmp(target, 1);
}
NOINLINE void outer(void)
{
    inner();
    NO_TAIL_CALL();
}

NOINLINE void attempt(void)
{
    if (setjmp(target) == 0)
        outer();
    after();
    NO_TAIL_CALL();
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        attempt();
    puts("ok");
    return 0;
}
