// Programs that have no room on their stacks for a signal. Link it with -z now, since binding a
// symbol takes room too.
#define _GNU_SOURCE
#include "burn.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    PAGE = 4096
};

BURNER(burn)

// With nothing mapped on either side.
static char *lone_memory(size_t size)
{
    char *memory = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + PAGE, size, PROT_READ | PROT_WRITE) == 0);
    return memory + PAGE;
}

static void in_coroutine(void)
{
    burn(100 * MS);
    NO_TAIL_CALL();
}

static void tiny_coroutine(void)
{
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){ .ss_sp = lone_memory(PAGE), .ss_size = PAGE / 4 };
    inner.uc_link = &outer;
    makecontext(&inner, in_coroutine, 0);
    swapcontext(&outer, &inner);
}

static void *at_the_bottom(void *unused)
{
    pthread_attr_t attributes;
    char *low;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&low, &size);
    char *filler = alloca((size_t)((char *)&size - low) - PAGE / 4);
    __asm__ volatile("" : : "r"(filler));
    burn(100 * MS);
    NO_TAIL_CALL();
    return unused;
}

static void full_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16 * PAGE);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, at_the_bottom, NULL) == 0);
    pthread_join(thread, NULL);
}

static void expect_signal_stack(const void *low)
{
    stack_t now;
    CHECK(sigaltstack(NULL, &now) == 0 && now.ss_sp == low);
    CHECK(now.ss_flags == (low ? 0 : SS_DISABLE));
}

static stack_t signal_stack;
static jmp_buf landing;

static void on_signal(int number)
{
    CHECK((size_t)((char *)&number - (char *)signal_stack.ss_sp) < signal_stack.ss_size);
    if (number == SIGUSR2)
        _longjmp(landing, 1);
    char *filler = alloca((size_t)((char *)&number - (char *)signal_stack.ss_sp) - PAGE / 4);
    __asm__ volatile("" : : "r"(filler));
    burn(30 * MS);
    NO_TAIL_CALL();
}

static void full_signal_stack(void)
{
    expect_signal_stack(NULL);
    signal_stack = (stack_t){ .ss_sp = lone_memory(4 * PAGE), .ss_size = 4 * PAGE };
    CHECK(sigaltstack(&signal_stack, NULL) == 0);
    expect_signal_stack(signal_stack.ss_sp);
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    raise(SIGUSR1);
    if (!_setjmp(landing))
        raise(SIGUSR2);
    burn(100 * MS);
    NO_TAIL_CALL();
}

static void tiny_signal_stack(void)
{
    expect_signal_stack(NULL);
    // Some kernels refuse one so small.
    sigaltstack(&(stack_t){ .ss_sp = lone_memory(PAGE), .ss_size = PAGE / 2 }, NULL);
    spin(50 * MS);
    CHECK(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0);
    expect_signal_stack(NULL);
    tiny_coroutine();
}

NOINLINE void descend(int depth)
{
    char padding[100];
    __asm__ volatile("" : : "r"(padding));
    if (depth)
        descend(depth - 1);
    else
        burn(100 * MS);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (IS("tiny_coroutine"))
        tiny_coroutine();
    else if (IS("full_thread"))
        full_thread();
    else if (IS("full_signal_stack"))
        full_signal_stack();
    else if (IS("tiny_signal_stack"))
        tiny_signal_stack();
    else
        descend(1000);
    return 0;
}
