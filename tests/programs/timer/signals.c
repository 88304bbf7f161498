// Programs that have their own ideas about signals. Each scene burns CPU time in burn(), and checks
// that it saw no signal but its own.
#define _GNU_SOURCE
#include "burn.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

BURNER(burn)

static atomic_int caught, strays;
static pid_t burning_tid;

static void count(int number)
{
    (void)number;
    caught++;
}

static void every_handler(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old;
        CHECK(sigaction(number, NULL, &old) != 0 || old.sa_handler == SIG_DFL ||
              old.sa_handler == SIG_IGN);
        signal(number, SIG_DFL);
    }
    burn(30 * MS);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = { .sa_handler = count, .sa_flags = SA_ONSTACK };
        struct sigaction now;
        if (sigaction(number, &action, NULL) != 0)
            continue;
        CHECK(sigaction(number, NULL, &now) == 0 && now.sa_handler == count);
        CHECK(now.sa_mask.__val[0] == 0 && !(now.sa_flags & SA_SIGINFO));
    }
    CHECK(signal(SIGPROF, count) == count);
    burn(70 * MS);
    CHECK(caught == 0);
}

static void all_blocked(void)
{
    sigset_t all;
    memset(&all, 0xff, sizeof(all));
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    for (int i = 0; i < 10; i++) {
        burn(10 * MS);
        struct signalfd_siginfo info;
        CHECK(read(fd, &info, sizeof(info)) < 0 && errno == EAGAIN);
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){ 0 }) < 0 && errno == EAGAIN);
        sigset_t pending;
        CHECK(sigpending(&pending) == 0 && pending.__val[0] == 0);
    }
}

extern const char __executable_start[], etext[];

static void on_profile(int number, siginfo_t *info, void *context)
{
    const char *at = (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    CHECK(number == SIGPROF && info->si_code == SI_KERNEL);
    caught++;
    strays += gettid() != burning_tid || at < __executable_start || at >= etext;
}

static void *profiled(void *unused)
{
    burning_tid = gettid();
    struct itimerval often = { { 0, 1000 }, { 0, 1000 } };
    setitimer(ITIMER_PROF, &often, NULL);
    while (caught < 30)
        burn(100 * MS);
    setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
    return unused;
}

// Its signals must find the running thread in its own code, and not the sleeping one.
static void own_profiler(void)
{
    struct sigaction action = { .sa_sigaction = on_profile, .sa_flags = SA_SIGINFO };
    sigaction(SIGPROF, &action, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, profiled, NULL);
    pthread_join(thread, NULL);
    CHECK(strays * 4 < caught);
}

// Its signal comes just before each tick.
static void own_thread_timer(void)
{
    timer_t timer;
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
                              .sigev_signo = SIGUSR1,
                              ._sigev_un._tid = gettid() };
    signal(SIGUSR1, count);
    CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){ { 0, MS }, { 0, MS } }, NULL);
    burn(100 * MS);
    CHECK(caught > 0);
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

// glibc needs its own two signals for these.
static void setuid_and_cancel(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    for (int i = 0; i < 5; i++) {
        burn(10 * MS);
        CHECK(setuid(getuid()) == 0);
    }
    void *result;
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED);
    burn(50 * MS);
}

static void on_expiry(union sigval value)
{
    count(value.sival_int);
}

static void thread_of_the_library(void)
{
    timer_t timer;
    struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_expiry };
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = MS }, NULL);
    do
        burn(100 * MS);
    while (!caught);
}

// None of these is restarted after a handler, or finishes once one is due.
static void system_calls(void)
{
    static char buffer[8 << 20];
    int epoll = epoll_create1(0);
    FILE *zeros = fopen("/dev/zero", "r");
    for (uint64_t end_ns = thread_cpu_ns() + 200 * MS; thread_cpu_ns() < end_ns;) {
        errno = ENOTTY;
        burn(MS);
        CHECK(errno == ENOTTY);
        CHECK(read(fileno(zeros), buffer, sizeof(buffer)) == sizeof(buffer));
        CHECK(nanosleep(&(struct timespec){ .tv_nsec = 1000 }, NULL) == 0);
        CHECK(ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 1000 }, NULL) == 0);
        CHECK(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, 1) == 0);
    }
    fclose(zeros);
}

static void raw_reset(void)
{
    static const long by_default[4];
    burn(100 * MS);
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, by_default, NULL, 8);
    spin(100 * MS);
}

static void sandbox(void)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    burn(100 * MS);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, only_exit }) == 0);
    spin(100 * MS);
    _exit(0);
}

static void foreign_signal(void)
{
    burn(100 * MS);
    kill(getpid(), 33);
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = { SCENE(every_handler),    SCENE(all_blocked),       SCENE(own_profiler),
                   SCENE(own_thread_timer), SCENE(setuid_and_cancel), SCENE(thread_of_the_library),
                   SCENE(system_calls),     SCENE(raw_reset),         SCENE(sandbox),
                   SCENE(foreign_signal) };
    for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (IS(scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
