// Uses every operation of a thread's chunks, over several flushes, for the format's fixture.
#define _GNU_SOURCE
#include "scene.h"
#include "ticktrail.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>

LEAF(leaf)
LEAF(in_child)

static jmp_buf target;
static ucontext_t home, away;
static char stack[65536];

NOINLINE void jumper(void)
{
    longjmp(target, 1);
}

NOINLINE void task(void)
{
    for (;;) {
        leaf();
        swapcontext(&away, &home);
    }
}

// Too deep for a keyframe in every chunk.
NOINLINE void descend(int left)
{
    if (left) {
        descend(left - 1);
    } else {
        for (int i = 0; i < 4; i++) {
            leaf();
            usleep(450 * 1000);
        }
    }
    NO_TAIL_CALL();
}

NOINLINE void *diver(void *unused)
{
    pthread_setname_np(pthread_self(), "diver");
    descend(399);
    pthread_exit(unused);
}

NOINLINE void step(int number)
{
    TICKTRAIL_PUSH("step", ticktrail_int("number", number), ticktrail_double("half", number / 2.0));
    uint64_t request = TICKTRAIL_START("request", ticktrail_text("path", "/index"));
    if (!setjmp(target))
        jumper();
    swapcontext(&home, &away);
    for (int i = 0; i < 50; i++)
        leaf();
    TICKTRAIL_MARK("mark", ticktrail_pointer("where", stack),
                   ticktrail_uint("size", sizeof(stack)));
    ticktrail_counter("level", number);
    usleep(300 * 1000);
    ticktrail_stop(request);
    ticktrail_pop();
}

int main(void)
{
    getcontext(&away);
    away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
    makecontext(&away, task, 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, diver, NULL) == 0);
    for (int number = 0; number < 8; number++)
        step(number);
    pthread_join(thread, NULL);
    ticktrail_pause();
    step(8);
    ticktrail_resume();
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
    return 0;
}
