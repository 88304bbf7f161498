/* 2000 short-lived threads, four at a time. Link with -pthread.
 * Expected: main 1; on each of 2000 threads worker 1 -> leaf 10 (leaf 20000 in all).
 */
#include <pthread.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void leaf(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}

NOINLINE void *worker(void *arg)
{
    for (int i = 0; i < 10; i++)
        leaf();
    return arg;
}

int main(void)
{
    pthread_t threads[4];
    for (int round = 0; round < 500; round++) {
        for (int i = 0; i < 4; i++)
            if (pthread_create(&threads[i], NULL, worker, NULL))
                return 1;
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
    puts("ok");
    return 0;
}
