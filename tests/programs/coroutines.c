/* Two coroutines on their own stacks, switched with swapcontext on one thread.
 * Expected, main stack: main 1 -> resume 2002.
 * Expected, stack A: task_a 1 -> (work_a 1000, yield 1000).
 * Expected, stack B: task_b 1 -> (work_b 1000, yield 1000).
 */
#include <stdio.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static ucontext_t home, context[2];
static char stack[2][256 * 1024];
static int finished;

NOINLINE void work_a(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void work_b(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void yield(int id)
{
    swapcontext(&context[id], &home);
    NO_TAIL_CALL();
}
NOINLINE void resume(int id)
{
    swapcontext(&home, &context[id]);
    NO_TAIL_CALL();
}

NOINLINE void task_a(void)
{
    for (int i = 0; i < 1000; i++) {
        work_a();
        yield(0);
    }
    finished++;
}

NOINLINE void task_b(void)
{
    for (int i = 0; i < 1000; i++) {
        work_b();
        yield(1);
    }
    finished++;
}

int main(void)
{
    for (int id = 0; id < 2; id++) {
        getcontext(&context[id]);
        context[id].uc_stack.ss_sp = stack[id];
        context[id].uc_stack.ss_size = sizeof stack[id];
        context[id].uc_link = &home;
        makecontext(&context[id], id ? task_b : task_a, 0);
    }
    for (int i = 0; i < 2002; i++)
        resume(i % 2);
    puts(finished == 2 ? "ok" : "FAIL");
    return finished != 2;
}
