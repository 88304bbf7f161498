/* One thread leaves by pthread_exit, one is cancelled. Link with -pthread.
 * Build it both with and without -fexceptions: the cleanup takes different paths.
 * Expected, thread 1: exiter 1 -> (leaf 1000, quit 1, cleanup 1).
 * Expected, thread 2: sleeper 1 -> (leaf 1000, block 1, cleanup 1).
 * exiter, quit, sleeper and block never return; they end with their thread.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static sem_t ready;
static int cleaned;

NOINLINE void leaf(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void cleanup(void *arg)
{
    (void)arg;
    cleaned++;
}
NOINLINE void quit(void)
{
    pthread_exit(NULL);
}
NOINLINE void block(void)
{
    sem_post(&ready);
    for (;;)
        pause();
}

NOINLINE void *exiter(void *arg)
{
    pthread_cleanup_push(cleanup, NULL);
    for (int i = 0; i < 1000; i++)
        leaf();
    quit();
    pthread_cleanup_pop(0);
    return arg;
}

NOINLINE void *sleeper(void *arg)
{
    pthread_cleanup_push(cleanup, NULL);
    for (int i = 0; i < 1000; i++)
        leaf();
    block();
    pthread_cleanup_pop(0);
    return arg;
}

int main(void)
{
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, exiter, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, sleeper, NULL);
    sem_wait(&ready);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    puts(cleaned == 2 ? "ok" : "FAIL");
    return cleaned != 2;
}
