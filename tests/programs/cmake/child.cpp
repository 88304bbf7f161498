static volatile int steps;

// gcc would make a copy of this without the parameter, which gprof cannot name.
__attribute__((noinline)) static void child_step(int)
{
    steps = steps + 1;
    if (steps == 11)
        throw 0;
}

int main()
{
    try {
        for (;;)
            child_step(steps);
    } catch (int status) {
        return status;
    }
}
