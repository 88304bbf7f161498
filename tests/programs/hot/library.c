// Built with -DSTEP=one and -DSTEP=two, it gives two libraries that differ only in that name.
#ifndef STEP
#define STEP step
#endif

static volatile double sum;

__attribute__((noinline)) void STEP(double amount)
{
    sum += amount;
}

double run(int calls, double amount)
{
    for (int i = 0; i < calls; i++)
        STEP(amount);
    return sum;
}
