/* Expected: main 1 -> descend 100000, each inside the last -> leaf 1000 at the bottom.
 * The greatest depth is 100002. Needs the usual 8 MiB stack.
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

NOINLINE void leaf(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}

NOINLINE void descend(int left)
{
    if (left > 1)
        descend(left - 1);
    else
        for (int i = 0; i < 1000; i++)
            leaf();
    NO_TAIL_CALL();
}

int main(void)
{
    descend(100000);
    puts("ok");
    return 0;
}
