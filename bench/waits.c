// The workloads of waits.py. Each does one thing so many times, ten calls deep.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEPTH = 10
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t turns[2];
static long count;

static void *compute(void *result)
{
    unsigned long state = 1;
    for (long i = 0; i < count; i++) {
        state = state * 6364136223846793005 + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return result;
}

static void *nothing(void *result)
{
    return result;
}

static void *threads(void *result)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, nothing, NULL) || pthread_join(thread, NULL))
            abort();
    }
    return result;
}

static void *locks(void *result)
{
    for (long i = 0; i < count; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    return result;
}

static void *take_turns(void *second)
{
    for (long i = 0; i < count / 2; i++) {
        sem_wait(&turns[second != NULL]);
        sem_post(&turns[second == NULL]);
    }
    return NULL;
}

static void *handoffs(void *result)
{
    pthread_t thread;
    if (sem_init(&turns[0], 0, 1) || sem_init(&turns[1], 0, 0) ||
        pthread_create(&thread, NULL, take_turns, &thread))
        abort();
    take_turns(NULL);
    pthread_join(thread, NULL);
    return result;
}

static void *writes(void *result)
{
    int fd = open("/dev/null", O_WRONLY);
    for (long i = 0; i < count; i++)
        if (write(fd, "", 1) != 1)
            abort();
    return result;
}

static void *(*workload)(void *);

static __attribute__((noinline)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        workload(NULL);
    __asm__ volatile("" ::: "memory");
}

static void *run(void *result)
{
    descend(DEPTH);
    return result;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void *(*function)(void *);
    } workloads[] = { { "compute", compute },
                      { "threads", threads },
                      { "locks", locks },
                      { "handoffs", handoffs },
                      { "writes", writes } };
    for (size_t i = 0; argc == 3 && i < sizeof(workloads) / sizeof(*workloads); i++)
        if (!strcmp(argv[1], workloads[i].name))
            workload = workloads[i].function;
    if (!workload)
        return 2;
    count = strtol(argv[2], NULL, 10);
    // In a thread, since glibc's locks are cheaper in a program that has never had one.
    pthread_t thread;
    return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}
