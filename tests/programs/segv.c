/* Usage: segv [N]   (default 10000)
 * Expected: main 1 -> (leaf N, die 1). main and die never return.
 * The process is killed by SIGSEGV.
 */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void leaf(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void die(void)
{
    volatile int *volatile nowhere = NULL;
    *nowhere = 1;
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? atol(argv[1]) : 10000;
    for (long i = 0; i < n; i++)
        leaf();
    die();
    return 1;
}
