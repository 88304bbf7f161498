// Usage: markers SCENE. It is C and C++ alike.
#include "scene.h"
#include "ticktrail.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

static void *stop_it(void *range)
{
    ticktrail_stop(*(uint64_t *)range);
    return NULL;
}

static volatile sig_atomic_t ticks;
static char long_text[100001];

static void on_tick(int signal)
{
    (void)signal;
    ticktrail_push("tick");
    ticktrail_mark(long_text + sizeof(long_text) - 3000);
    ticktrail_pop();
    ticks = ticks + 1;
}

static void basics(void)
{
    errno = EDOM;
    ticktrail_pop(); // with nothing to close
    for (int i = 0; i < 3; i++) {
        TICKTRAIL_SCOPE("step");
        TICKTRAIL_PUSH("load", ticktrail_int("i", -i), ticktrail_text("path", "a b"));
        TICKTRAIL_MARK("loaded", ticktrail_double("share", 0.5), ticktrail_text("none", NULL));
        ticktrail_pop();
        ticktrail_counter("depth", i);
    }
    ticktrail_mark(long_text);
    CHECK(errno == EDOM);
    for (int i = 0; i < 200; i++) {
        uint64_t range = TICKTRAIL_START("request", ticktrail_uint("id", (uint64_t)i));
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, stop_it, &range) == 0);
        pthread_join(thread, NULL);
    }
    ticktrail_start("left open");
    puts("ok");
}

static void under_signals(void)
{
    struct itimerval timer = { { 0, 200 }, { 0, 200 } };
    long rounds = 0;
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &timer, NULL);
    for (; ticks < 500; rounds++) {
        TICKTRAIL_PUSH("round", ticktrail_int("number", rounds));
        ticktrail_pop();
    }
    signal(SIGALRM, SIG_IGN);
    printf("%ld %d\n", rounds, (int)ticks);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    memset(long_text, 'x', sizeof(long_text) - 1);
    if (IS("basics"))
        basics();
    else if (IS("signals"))
        under_signals();
    else if (IS("never-pops"))
        for (int i = 0; i < (2 << 20) + 10; i++)
            ticktrail_push("leak");
    return 0;
}
