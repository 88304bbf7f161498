/* Build with -O2, so that first and second end in jumps.
 * Expected: main 1; first 1000; second 1000; third 1000; after 1000.
 * Source tree: main -> (first -> second -> third, after). Showing first, second and
 * third side by side under main is true of the machine code and also acceptable.
 * after is always a direct child of main.
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void after(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE int third(int x)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
    return x + 1;
}
NOINLINE int second(int x)
{
    return third(x * 2);
}
NOINLINE int first(int x)
{
    return second(x + 3);
}

int main(void)
{
    long sum = 0;
    for (int i = 0; i < 1000; i++) {
        sum += first(i);
        after();
    }
    puts(sum == 1006000 ? "ok" : "FAIL");
    return sum != 1006000;
}
