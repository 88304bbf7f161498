// Usage: other_stacks SCENE. Each scene runs code on an unusual stack.
#include "scene.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

LEAF(work)
LEAF(after)

static ucontext_t home, away;
static sigjmp_buf target;

NOINLINE void task(void)
{
    work();
    swapcontext(&away, &home);
    work();
    NO_TAIL_CALL();
}

UNTRACED void start_task(char *stack, size_t size)
{
    getcontext(&away);
    away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
    away.uc_link = &home;
    makecontext(&away, task, 0);
    swapcontext(&home, &away);
}

NOINLINE void with_local_stack(void)
{
    char stack[32768];
    start_task(stack, sizeof(stack));
    after();
    swapcontext(&home, &away);
    away.uc_stack.ss_sp = NULL;
}

// Goes down through the memory that was a coroutine's stack.
NOINLINE void descend(int left)
{
    volatile char bytes[4096];
    bytes[0] = 1;
    if (left)
        descend(left - 1);
    NO_TAIL_CALL();
}

NOINLINE void handler(int signal)
{
    work();
    if (signal != SIGUSR1)
        siglongjmp(target, 1);
}

NOINLINE void interrupted(int signal)
{
    raise(signal);
    NO_TAIL_CALL();
}

// Switches as boost.context does, with no word to the C library.
void call_on(void (*function)(void), void *top);
__asm__(".text\n"
        "call_on: push %rbp\n"
        "mov %rsp, %rbp\n"
        "mov %rsi, %rsp\n"
        "call *%rdi\n"
        "leave\n"
        "ret\n");

static _Alignas(16) char stacks[2][65536];

NOINLINE void second(void)
{
    work();
    NO_TAIL_CALL();
}

NOINLINE void first(void)
{
    call_on(second, stacks[0] + sizeof(stacks[0]));
    after();
    NO_TAIL_CALL();
}

NOINLINE void *huge_frame(void *unused)
{
    volatile char bytes[16 << 20];
    bytes[0] = 1;
    work();
    NO_TAIL_CALL();
    return unused;
}

NOINLINE void *neighbour(void *unused)
{
    call_on(second, stacks[0] + sizeof(stacks[0]));
    after();
    NO_TAIL_CALL();
    return unused;
}

NOINLINE void endless(int depth)
{
    if (depth >= 0)
        endless(depth + 1);
    NO_TAIL_CALL();
}

NOINLINE void *overflow(void *unused)
{
    CHECK(sigaltstack(&(stack_t){ .ss_sp = stacks, .ss_size = sizeof(stacks) }, NULL) == 0);
    for (volatile int i = 0; i < 3000; i++) {
        for (int count = i % 47; count; count--)
            after();
        if (!sigsetjmp(target, 1))
            endless(0);
    }
    return unused;
}

UNTRACED void on_thread(void *(*function)(void *), void *stack, size_t size)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK((stack ? pthread_attr_setstack(&attributes, stack, size)
                 : pthread_attr_setstacksize(&attributes, size)) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, function, NULL) == 0);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (IS("local")) {
        with_local_stack();
        descend(19);
    } else if (IS("pool")) {
        for (int i = 0; i < 100; i++)
            start_task(stacks[0], sizeof(stacks[0]));
    } else if (IS("many")) {
        enum {
            COUNT = 20000,
            SIZE = 16384
        };
        char *memory = malloc((size_t)COUNT * SIZE);
        for (size_t i = 0; i < COUNT; i++)
            start_task(memory + i * SIZE, SIZE);
        free(memory);
    } else if (IS("signal")) {
        CHECK(sigaltstack(&(stack_t){ .ss_sp = stacks, .ss_size = sizeof(stacks) }, NULL) == 0);
        struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
        sigaction(SIGUSR1, &action, NULL);
        sigaction(SIGUSR2, &action, NULL);
        for (volatile int i = 0; i < 100; i++) {
            if (!sigsetjmp(target, 1))
                interrupted(i % 2 ? SIGUSR2 : SIGUSR1);
            after();
        }
    } else if (IS("huge")) {
        on_thread(huge_frame, NULL, 256 << 20);
    } else if (IS("neighbour")) {
        on_thread(neighbour, stacks[1], sizeof(stacks[1]));
    } else if (IS("overflow")) {
        sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
                  NULL);
        on_thread(overflow, NULL, 32 << 10);
    } else if (IS("assembly")) {
        for (int i = 0; i < 100; i++)
            call_on(first, stacks[1] + sizeof(stacks[1]));
    }
    puts("ok");
    return 0;
}
