// A thread spins for 200 ms of CPU time within a range, and main() waits for it.
#include <pthread.h>
#include <ticktrail.h>
#include <time.h>

__attribute__((noinline)) static void *spin(void *unused)
{
    TICKTRAIL_SCOPE("spinning");
    for (struct timespec used = { 0 }; !used.tv_sec && used.tv_nsec < 200 * 1000 * 1000;) {
        for (volatile int i = 0; i < 1000 * 1000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, spin, NULL) || pthread_join(thread, NULL);
}
