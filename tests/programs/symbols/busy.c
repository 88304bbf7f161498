// Spends 0.15 s of CPU time, nearly all in an inlined function.
#include <stdio.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((always_inline)) static inline void stir(void) // at: stir
{
    for (int i = 0; i < 1000000; i++) // at: loop
        sink += i;
}

__attribute__((noinline)) static void work(void) // at: work
{
    stir(); // at: call
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC * 15 / 100)
        work();
    puts("ok");
    return 0;
}
