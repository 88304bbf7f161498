/* Usage: sigkill [N]   (default 10000)
 * Expected: main 1 -> (leaf N, die 1). main and die never return.
 * The process is killed by SIGKILL.
 */
#include <signal.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

NOINLINE void leaf(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void die(void)
{
    raise(SIGKILL);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? atol(argv[1]) : 10000;
    for (long i = 0; i < n; i++)
        leaf();
    die();
    return 1;
}
