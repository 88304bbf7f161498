// Waits for locks and other threads. A scene prints the addresses that the test should find.
#define _GNU_SOURCE
#include "../record/scene.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <threads.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static atomic_int waiter_tid, step;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static pthread_t start(void *(*routine)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
    return thread;
}

// Until the waiter has reached that step and sleeps.
static void await_blocked(int wanted_step)
{
    while (step != wanted_step)
        usleep(200);
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter_tid);
    for (char state = 0; state != 'S'; usleep(200)) {
        FILE *file = fopen(path, "r");
        CHECK(fscanf(file, "%*d %*s %c", &state) == 1);
        fclose(file);
    }
}

static void reach(int next_step)
{
    waiter_tid = gettid();
    step = next_step;
}

NOINLINE void update_account(void)
{
    reach(1);
    uint64_t start_ns = now_ns();
    CHECK(pthread_mutex_lock(&mutex) == 0);
    printf("%lu %p\n", now_ns() - start_ns, (void *)&mutex);
    pthread_mutex_unlock(&mutex);
}

NOINLINE void *serve_request(void *unused)
{
    update_account();
    for (int i = 0; i < 1000; i++)
        CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
    return unused;
}

static void known_wait(void)
{
    pthread_mutex_lock(&mutex);
    pthread_t thread = start(serve_request);
    await_blocked(1);
    usleep(100000);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

NOINLINE void *wait_for_each(void *unused)
{
    static const struct timespec past;
    errno = ENOTTY;
    CHECK(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT);
    CHECK(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
    reach(1);
    CHECK(pthread_rwlock_rdlock(&rwlock) == 0);
    reach(2);
    CHECK(sem_wait(&semaphore) == 0);
    reach(3);
    CHECK(mtx_lock(&c11_mutex) == thrd_success);
    reach(4);
    CHECK(pthread_barrier_wait(&barrier) == 0);
    pthread_mutex_lock(&other);
    reach(5);
    CHECK(pthread_cond_wait(&condition, &other) == 0 && errno == ENOTTY);
    CHECK(sem_timedwait(&semaphore, &past) == -1 && errno == ETIMEDOUT);
    return unused;
}

static void every_kind(void)
{
    sem_init(&semaphore, 0, 0);
    mtx_init(&c11_mutex, mtx_plain);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    mtx_lock(&c11_mutex);
    pthread_t thread = start(wait_for_each);
    await_blocked(1);
    pthread_rwlock_unlock(&rwlock);
    await_blocked(2);
    sem_post(&semaphore);
    await_blocked(3);
    mtx_unlock(&c11_mutex);
    await_blocked(4);
    pthread_barrier_wait(&barrier);
    await_blocked(5);
    pthread_cond_signal(&condition);
    pthread_join(thread, NULL);
    printf("%p %p %p %p %p %p\n", (void *)&mutex, (void *)&rwlock, (void *)&semaphore,
           (void *)&c11_mutex, (void *)&barrier, (void *)&condition);
}

static void init_mutex(int type, int robustness, int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    CHECK(pthread_mutex_init(&mutex, &attributes) == 0);
}

static void *die_holding(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

static void *cancelled_at_semaphore(void *unused)
{
    pthread_cancel(pthread_self());
    sem_wait(&semaphore);
    return unused;
}

// The condition variables of glibc 2.2, which are one pointer.
int old_cond_timedwait(void *, pthread_mutex_t *, const struct timespec *);
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

// Prints what calls return, none of which waits for a lock.
static void results(void)
{
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        for (int type = PTHREAD_MUTEX_RECURSIVE; type <= PTHREAD_MUTEX_ERRORCHECK; type++) {
            init_mutex(type, PTHREAD_MUTEX_STALLED, protocol);
            for (int i = 0; i < 2; i++)
                printf("%d ", pthread_mutex_lock(&mutex));
            for (int i = 0; i < 3; i++)
                printf("%d ", pthread_mutex_unlock(&mutex));
        }
    }
    init_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    pthread_join(start(die_holding), NULL);
    printf("%d ", pthread_mutex_lock(&mutex));
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < 3; i++)
        printf("%d ", pthread_mutex_lock(&mutex));

    static const struct timespec past, bad = { .tv_nsec = -1 };
    sem_init(&semaphore, 0, 1);
    printf("%d ", pthread_mutex_clocklock(&other, CLOCK_BOOTTIME, &past));
    printf("%d ", pthread_mutex_timedlock(&other, &bad));
    printf("%d ", pthread_rwlock_timedrdlock(&rwlock, &bad));
    printf("%d ", pthread_rwlock_wrlock(&rwlock));
    printf("%d ", pthread_rwlock_rdlock(&rwlock));
    printf("%d ", sem_timedwait(&semaphore, &bad));
    void *value;
    pthread_join(start(cancelled_at_semaphore), &value);
    printf("%d %d ", value == PTHREAD_CANCELED, sem_trywait(&semaphore));
    void *old[8] = { NULL, old };
    printf("%d ", old_cond_timedwait(old, &other, &past));
    printf("%d %d\n", old[0] != NULL, old[1] == old);
}

static void unlock_other(void *unused)
{
    (void)unused;
    CHECK(pthread_mutex_trylock(&other) == EBUSY);
    step = 2;
}

NOINLINE void *wait_until_cancelled(void *unused)
{
    pthread_mutex_lock(&other);
    pthread_cleanup_push(unlock_other, NULL);
    reach(1);
    pthread_cond_wait(&condition, &other);
    pthread_cleanup_pop(0);
    return unused;
}

static void cancel(void)
{
    pthread_t thread = start(wait_until_cancelled);
    await_blocked(1);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    CHECK(step == 2);
}

NOINLINE void *take_left_first(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(&barrier);
    reach(1);
    pthread_mutex_lock(&other);
    return unused;
}

NOINLINE void *take_right_first(void *unused)
{
    pthread_mutex_lock(&other);
    pthread_barrier_wait(&barrier);
    await_blocked(1);
    reach(2);
    pthread_mutex_lock(&mutex);
    return unused;
}

// Waits for the end of its input, and is killed.
static void deadlock(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    start(take_left_first);
    start(take_right_first);
    await_blocked(2);
    printf("%p %p\n", (void *)&mutex, (void *)&other);
    fflush(stdout);
    getchar();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (IS("known_wait"))
        known_wait();
    else if (IS("every_kind"))
        every_kind();
    else if (IS("results"))
        results();
    else if (IS("cancel"))
        cancel();
    else
        deadlock();
    NO_TAIL_CALL();
    return 0;
}
