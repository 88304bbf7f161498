// Sleeps in its main thread and then in another. Each prints its id and four readings of
// CLOCK_BOOTTIME: before it calls nap(), before and after the sleep in there, and after the return.
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((no_instrument_function)) static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noinline)) static void nap(long long *asleep_ns, long long *awake_ns)
{
    *asleep_ns = now_ns();
    usleep(20000);
    *awake_ns = now_ns();
}

static void *run(void *unused)
{
    long long before_ns = now_ns(), asleep_ns, awake_ns;
    nap(&asleep_ns, &awake_ns);
    long long after_ns = now_ns();
    printf("%ld %lld %lld %lld %lld\n", syscall(SYS_gettid), before_ns, asleep_ns, awake_ns,
           after_ns);
    return unused;
}

int main(void)
{
    run(NULL);
    pthread_t thread;
    return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}
