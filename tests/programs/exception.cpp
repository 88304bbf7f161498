/* Expected: main 1 -> attempt 1000 -> (outer 1000 -> (inner 1000, cleanup 1000), after 1000).
 * inner throws, a destructor in outer calls cleanup, attempt catches.
 * Hooks that also see inlined functions show ~Guard between outer and cleanup.
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static int cleaned;

NOINLINE void after(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void cleanup(void)
{
    cleaned++;
}
struct Guard {
    ~Guard()
    {
        cleanup();
    }
};
NOINLINE void inner(void)
{
    throw 42;
}
NOINLINE void outer(void)
{
    Guard guard;
    inner();
}

NOINLINE void attempt(void)
{
    try {
        outer();
    } catch (int) {
    }
    after();
    NO_TAIL_CALL();
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        attempt();
    puts(cleaned == 1000 ? "ok" : "FAIL");
    return cleaned != 1000;
}
