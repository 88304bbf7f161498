/* Link with -static.
 * Expected: main 1 -> leaf 1000.
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void leaf(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        leaf();
    puts("ok");
    return 0;
}
