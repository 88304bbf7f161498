// Usage: scenes SCENE [ARGUMENT...]. Each scene is described above its function.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <ticktrail.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static sem_t arrived;

NOINLINE void tick(void)
{
    NO_TAIL_CALL();
}

NOINLINE void nap(void)
{
    usleep(20000);
    NO_TAIL_CALL();
}

// One pushed range for each argument, the last of them left open.
NOINLINE void names(char **texts)
{
    for (; *texts; texts++) {
        ticktrail_push(*texts);
        if (texts[1])
            ticktrail_pop();
    }
}

// Step n of 4 has n ticks in an inner range, then a nap. A started range covers the last two.
NOINLINE void steps(void)
{
    uint64_t late = 0;
    for (int step = 1; step <= 4; step++) {
        if (step == 3)
            late = ticktrail_start("late");
        ticktrail_push("step");
        ticktrail_push("inner");
        for (int i = 0; i < step; i++)
            tick();
        ticktrail_pop();
        nap();
        ticktrail_pop();
    }
    ticktrail_stop(late);
}

NOINLINE void *work(void *name)
{
    prctl(PR_SET_NAME, name);
    for (size_t i = 0; i < strlen(name); i++)
        tick();
    NO_TAIL_CALL();
    return NULL;
}

// A thread for each argument, with that name and a tick for each of its letters.
NOINLINE void threads(char **texts)
{
    for (; *texts; texts++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, *texts);
        pthread_join(thread, NULL);
    }
}

NOINLINE void *block(void *unused)
{
    sem_post(&arrived);
    pause();
    NO_TAIL_CALL();
    return unused;
}

void ping(long depth);

NOINLINE void pong(long depth)
{
    if (depth > 1)
        ping(depth - 1);
    else
        raise(SIGKILL);
    NO_TAIL_CALL();
}

NOINLINE void ping(long depth)
{
    pong(depth);
    NO_TAIL_CALL();
}

// Killed under `depth` pairs of ping and pong, with three threads blocked and two ranges open.
NOINLINE void stuck(long depth)
{
    sem_init(&arrived, 0, 0);
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, block, NULL);
        sem_wait(&arrived);
    }
    ticktrail_push("epoch");
    ticktrail_start("request");
    ping(depth);
    NO_TAIL_CALL();
}

void right(long depth);

NOINLINE void left(long depth)
{
    if (depth > 1) {
        left(depth - 1);
        right(depth - 1);
    }
    NO_TAIL_CALL();
}

// With left(), a full binary tree: every call has a path of its own.
NOINLINE void right(long depth)
{
    if (depth > 1) {
        right(depth - 1);
        left(depth - 1);
    }
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (!strcmp(scene, "names"))
        names(argv + 2);
    else if (!strcmp(scene, "steps"))
        steps();
    else if (!strcmp(scene, "threads"))
        threads(argv + 2);
    else if (!strcmp(scene, "stuck"))
        stuck(number);
    else if (!strcmp(scene, "bushy"))
        left(number);
    else
        return 2;
    return 0;
}
