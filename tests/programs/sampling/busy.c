// Spends known amounts of CPU time, as its arguments say, and then each line of its input. A step
// is a word and a number, which is usually milliseconds. It answers each line with "done".
#define _GNU_SOURCE
#include "../record/scene.h"
#include "ticktrail.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

static UNTRACED long long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static UNTRACED long long cpu_ms(void)
{
    return now_ns(CLOCK_THREAD_CPUTIME_ID) / 1000000;
}

// Reading the clock is a system call, so it is rare.
#define BURNER(name)                                                                               \
    NOINLINE void name(long ms)                                                                    \
    {                                                                                              \
        for (long long end = cpu_ms() + ms; cpu_ms() < end;)                                       \
            for (int i = 0; i < 3000000; i++)                                                      \
                __asm__ volatile("# " #name);                                                      \
    }

BURNER(first)
BURNER(second)
BURNER(third)

NOINLINE void in_kernel(long ms)
{
    static char buffer[1 << 18];
    int fd = open("/dev/urandom", O_RDONLY);
    for (long long end = cpu_ms() + ms; cpu_ms() < end;)
        CHECK(read(fd, buffer, sizeof(buffer)) > 0);
    close(fd);
}

// Unlike most calls, poll() is not restarted after any signal handler.
NOINLINE void nap(long ms)
{
    CHECK(poll(NULL, 0, (int)ms) == 0);
}

NOINLINE void *worker(void *ms)
{
    prctl(PR_SET_NAME, "worker");
    second((long)ms);
    return NULL;
}

NOINLINE void *waiter(void *ms)
{
    prctl(PR_SET_NAME, "waiter");
    for (;;) {
        nap(5);
        third((long)ms);
    }
}

static int there[2], back[2];

static UNTRACED void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1;)
        CHECK(write(back[1], &byte, 1) == 1);
    return unused;
}

static UNTRACED void stay_on_this_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
}

static UNTRACED void rally(long count)
{
    pthread_t thread;
    stay_on_this_cpu();
    CHECK(pipe(there) == 0 && pipe(back) == 0 && pthread_create(&thread, NULL, echo, NULL) == 0);
    for (char byte = 0; count--;)
        CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    close(there[1]);
    pthread_join(thread, NULL);
}

static UNTRACED pthread_t start(void *(*function)(void *), long ms)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, (void *)ms) == 0);
    return thread;
}

static UNTRACED void compete(long ms)
{
    stay_on_this_cpu();
    pthread_t rival = start(worker, ms);
    first(ms);
    pthread_join(rival, NULL);
}

static UNTRACED void fork_child(long ms)
{
    if (fork() == 0) {
        third(ms);
        _exit(0);
    }
    wait(NULL);
}

// For a PID namespace of its own.
static UNTRACED void choose_next_tid(long tid)
{
    FILE *file = fopen("/proc/sys/kernel/ns_last_pid", "w");
    CHECK(file && fprintf(file, "%ld", tid - 1) > 0 && fclose(file) == 0);
}

static UNTRACED void worker_thread(long ms)
{
    pthread_join(start(worker, ms), NULL);
}

static UNTRACED void short_threads(long count)
{
    while (count--)
        worker_thread(0);
}

static UNTRACED void waiter_thread(long ms)
{
    start(waiter, ms);
}

static UNTRACED void set_paused(long is_paused)
{
    if (is_paused)
        ticktrail_pause();
    else
        ticktrail_resume();
}

static UNTRACED void in_range(long ms)
{
    TICKTRAIL_SCOPE("range");
    second(ms);
}

static UNTRACED void print_cpu_time(long of_process)
{
    printf("%lld ", now_ns(of_process ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID));
}

static UNTRACED void set_dumpable(long is_dumpable)
{
    prctl(PR_SET_DUMPABLE, is_dumpable);
}

static UNTRACED void print_pid(long unused)
{
    (void)unused;
    printf("%d ", getpid());
}

static UNTRACED void act(const char *step)
{
    static const struct {
        const char *word;
        void (*function)(long);
    } actions[] = {
        { "first=", first },
        { "second=", second },
        { "third=", third },
        { "kernel=", in_kernel },
        { "nap=", nap },
        { "rally=", rally },
        { "compete=", compete },
        { "fork=", fork_child },
        { "next-tid=", choose_next_tid },
        { "worker=", worker_thread },
        { "threads=", short_threads },
        { "waiter=", waiter_thread },
        { "paused=", set_paused },
        { "range=", in_range },
        { "cpu=", print_cpu_time },
        { "dumpable=", set_dumpable },
        { "pid", print_pid },
    };
    for (size_t i = 0; i < sizeof(actions) / sizeof(actions[0]); i++) {
        size_t length = strlen(actions[i].word);
        if (!strncmp(step, actions[i].word, length)) {
            actions[i].function(strtol(step + length, NULL, 10));
            return;
        }
    }
    CHECK(!"a known word");
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "exec"))
            CHECK(execv(argv[i + 1], argv + i + 1) == 0);
        act(argv[i]);
    }
    for (char line[64]; fgets(line, sizeof(line), stdin);) {
        act(line);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
