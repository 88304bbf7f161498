// Blocking calls and sleeps, from many stacks.
#define _GNU_SOURCE
#include "../record/scene.h"
#include "ticktrail.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

static int null_fd;
// So that _FORTIFY_SOURCE cannot check it while compiling.
static volatile size_t one = 1;

NOINLINE void put(void)
{
    CHECK(write(null_fd, "", 1) == 1);
}

// Their frames are of one size, so put() runs at the same stack pointer under each.
#define CALLER(name)                                                                               \
    NOINLINE void name(void)                                                                       \
    {                                                                                              \
        put();                                                                                     \
        __asm__ volatile("# " #name);                                                              \
    }

CALLER(often)
CALLER(seldom)

static void many(long count)
{
    for (long i = 0; i < count; i++)
        (i % 10 ? often : seldom)();
}

static void alike(void)
{
    for (int i = 0; i < 4; i++) {
        for (clock_t end = clock() + CLOCKS_PER_SEC / 200; clock() < end;)
            continue;
        ticktrail_push("turn");
        (i % 2 ? seldom : often)();
        ticktrail_pop();
    }
}

NOINLINE void branch(int depth)
{
    if (!depth) {
        put();
        return;
    }
    branch(depth - 1);
    NO_TAIL_CALL();
    branch(depth - 1);
    NO_TAIL_CALL();
}

NOINLINE void nap(void)
{
    usleep(20000);
    NO_TAIL_CALL();
}

NOINLINE void each_call(void)
{
    char buffer[100 << 10];
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    errno = ENOTTY;
    CHECK(send(pair[0], "abcd\n", 5, 0) == 5);
    CHECK(poll((struct pollfd[]){ { pair[1], POLLIN, 0 } }, one, -1) == 1);
    CHECK(read(pair[1], buffer, one) == 1 && recv(pair[1], buffer + 1, one, 0) == 1);
    CHECK(recvfrom(pair[1], buffer + 2, one, 0, NULL, NULL) == 1 && errno == ENOTTY);
    FILE *stream = fdopen(pair[1], "r");
    CHECK(fgets(buffer + 3, (int)one + 2, stream) && !strcmp(buffer, "abcd\n"));
    // These cannot block.
    CHECK(poll(NULL, 0, 0) == 0 && ppoll(NULL, 0, &(struct timespec){ 0 }, NULL) == 0);
    CHECK(recv(pair[1], buffer, one, MSG_DONTWAIT) == -1 && errno == EAGAIN);
    fcntl(pair[1], F_SETFL, O_NONBLOCK);
    CHECK(read(pair[1], buffer, one) == -1 && errno == EAGAIN);
    printf("%d %d\n", pair[0], pair[1]);
    fclose(stream);
}

NOINLINE void overflow(void)
{
    char small[8];
    CHECK(read(0, small, one + sizeof(small)) >= 0);
}

static sigjmp_buf landing;
static int pipe_fds[2];

NOINLINE void on_alarm(int number)
{
    static int alarms;
    (void)number;
    if (++alarms == 1)
        CHECK(write(null_fd, "", 1) == 1);
    else
        siglongjmp(landing, 1);
}

NOINLINE void interrupted(void)
{
    char byte;
    CHECK(pipe(pipe_fds) == 0);
    signal(SIGALRM, on_alarm);
    if (!sigsetjmp(landing, 1)) {
        setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200000 }, { 0, 200000 } }, NULL);
        CHECK(read(pipe_fds[0], &byte, 1) == 1);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void in_coroutine(void)
{
    static ucontext_t outer, inner;
    static char stack[32 << 10];
    getcontext(&inner);
    inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
    inner.uc_link = &outer;
    makecontext(&inner, often, 0);
    swapcontext(&outer, &inner);
}

static void forks(void)
{
    pid_t child = 1;
    for (int i = 0; i < 2 && child; i++) {
        often();
        if (i == 0)
            child = fork();
    }
    if (child)
        waitpid(child, NULL, 0);
    else
        many(10);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    null_fd = open("/dev/null", O_WRONLY);
    if (IS("many")) {
        many(atol(argv[2]));
    } else if (IS("alike")) {
        alike();
    } else if (IS("branches")) {
        branch(15);
        nap();
    } else if (IS("each_call")) {
        each_call();
    } else if (IS("overflow")) {
        overflow();
    } else if (IS("interrupted")) {
        interrupted();
    } else if (IS("coroutine")) {
        in_coroutine();
    } else if (IS("forks")) {
        forks();
    } else {
        ticktrail_pause();
        many(100);
        ticktrail_resume();
        many(10);
    }
    NO_TAIL_CALL();
    return 0;
}
