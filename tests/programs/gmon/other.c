static volatile long sink;

__attribute__((noinline)) static void twin(void)
{
    sink += 2;
}

void other(void)
{
    for (int i = 0; i < 5; i++)
        twin();
    sink++;
}
