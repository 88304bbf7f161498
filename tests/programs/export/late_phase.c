// Takes a million different call paths, and only then one more, for half as long again.
#include <time.h>

static void right(int depth);

static void left(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
}

static void right(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
}

__attribute__((no_instrument_function)) static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void rest(long long length_ns)
{
    nanosleep(&(struct timespec){ length_ns / 1000000000, length_ns % 1000000000 }, NULL);
}

static void late(long long length_ns)
{
    for (int i = 0; i < 4; i++)
        rest(length_ns / 4);
}

int main(void)
{
    long long start_ns = now_ns();
    for (int i = 0; i < 10; i++)
        left(19);
    late((now_ns() - start_ns) / 2);
    return 0;
}
