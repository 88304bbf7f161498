/* Double fork with setsid; the first process exits 0.3 s before the daemon works.
 * Expected, first process: main 1 -> before 1000. Middle process: no calls.
 * Expected, daemon: in_daemon 2000, under the inherited main.
 */
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void before(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void in_daemon(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        before();
    if (fork() != 0)
        return 0;
    setsid();
    if (fork() != 0)
        _exit(0);
    alarm(10); /* never linger */
    usleep(300 * 1000);
    for (int i = 0; i < 2000; i++)
        in_daemon();
    puts("ok");
    return 0;
}
