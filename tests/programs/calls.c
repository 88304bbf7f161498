/* Usage: calls [N threads, 1..64] [M rounds]   (default 1 1000). Link with -pthread.
 * Each thread: worker -> M x top -> (mid -> (leaf, leaf), leaf): 5 calls a round.
 * Expected: main 1; worker N; top N*M; mid N*M; leaf 3*N*M.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static long rounds;

NOINLINE void leaf(void)
{
    NO_TAIL_CALL();
}
NOINLINE void mid(void)
{
    leaf();
    leaf();
    NO_TAIL_CALL();
}
NOINLINE void top(void)
{
    mid();
    leaf();
    NO_TAIL_CALL();
}

NOINLINE void *worker(void *arg)
{
    for (long i = 0; i < rounds; i++)
        top();
    return arg;
}

int main(int argc, char **argv)
{
    pthread_t threads[64];
    int n = argc > 1 ? atoi(argv[1]) : 1;
    rounds = argc > 2 ? atol(argv[2]) : 1000;
    if (n < 1 || n > 64)
        return 2;
    for (int i = 0; i < n; i++)
        if (pthread_create(&threads[i], NULL, worker, NULL))
            return 1;
    for (int i = 0; i < n; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
