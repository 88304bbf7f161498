/* A 100-microsecond timer interrupts a tight loop of calls. Prints "ok L H".
 * Expected: main 1 -> leaf L; handler H -> in_handler H. H is at least 200.
 * handler may appear under main or under leaf; time must never run backwards.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define NOINLINE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static volatile sig_atomic_t ticks;

NOINLINE void leaf(void)
{
    NO_TAIL_CALL();
}
NOINLINE void in_handler(void)
{
    ticks = ticks + 1;
}
NOINLINE void handler(int sig)
{
    (void)sig;
    in_handler();
    NO_TAIL_CALL();
}

int main(void)
{
    struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };
    struct itimerval fast = { { 0, 100 }, { 0, 100 } };
    long calls = 0;
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &fast, NULL);
    for (; ticks < 200; calls++)
        leaf();
    signal(SIGALRM, SIG_IGN);
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    printf("ok %ld %d\n", calls, (int)ticks);
    return 0;
}
