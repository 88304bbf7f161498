/* Expected, parent: main 1 -> (before 1000, in_parent 2000).
 * Expected, child: in_child 3000, under the inherited main.
 * The calls made before the fork must be counted once only.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void before(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void in_parent(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void in_child(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}

int main(void)
{
    int status = -1;
    for (int i = 0; i < 1000; i++)
        before();
    pid_t pid = fork();
    if (pid == 0) {
        for (int i = 0; i < 3000; i++)
            in_child();
        return 0;
    }
    for (int i = 0; i < 2000; i++)
        in_parent();
    waitpid(pid, &status, 0);
    puts(status == 0 ? "ok" : "FAIL");
    return status != 0;
}
