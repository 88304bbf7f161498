// After a throw or a longjmp, the next traced call is deeper on the stack than the skipped ones
// were. Expected: main -> (by_throw, by_jump) 100 each -> (outer -> inner, many_arguments,
// large_frame, callback), 100 each.
#include "scene.h"

#include <setjmp.h>

static jmp_buf target;

extern "C" {
LEAF(callback)

NOINLINE void inner(bool jump)
{
    if (jump)
        longjmp(target, 1); // NOLINT(cert-err52-cpp)
    throw 1;
}

NOINLINE void outer(bool jump)
{
    inner(jump);
    NO_TAIL_CALL();
}

NOINLINE long many_arguments(long a, long b, long c, long d, long e, long f, long g, long h)
{
    NO_TAIL_CALL();
    return a + b + c + d + e + f + g + h;
}

NOINLINE void large_frame(void)
{
    volatile char bytes[100000];
    bytes[0] = 1;
}

UNTRACED void library(void)
{
    volatile char bytes[1000];
    bytes[0] = 1;
    callback();
    NO_TAIL_CALL();
}

static volatile long sum;

#define GO_ON(round)                                                                               \
    for (int step = (round); step < (round) + 3; step++) {                                         \
        if (step % 3 == 0)                                                                         \
            library();                                                                             \
        else if (step % 3 == 1)                                                                    \
            sum = many_arguments(sum, sum, sum, sum, sum, sum, sum, sum);                          \
        else                                                                                       \
            large_frame();                                                                         \
    }

NOINLINE void by_throw(int round)
{
    try {
        outer(false);
    } catch (int) {
        GO_ON(round)
    }
}

NOINLINE void by_jump(int round)
{
    if (!setjmp(target)) // NOLINT(cert-err52-cpp)
        outer(true);
    GO_ON(round)
}
}

int main() // NOLINT(bugprone-exception-escape)
{
    for (int round = 0; round < 100; round++) {
        by_throw(round);
        by_jump(round);
    }
    puts("ok");
}
