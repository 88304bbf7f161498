static volatile int steps;

__attribute__((noinline)) void app_step(void)
{
    steps++;
}
