/* Run by a path (argv[0] is executed again).
 * Expected, parent: main 1 -> (before 1000, spawn 1, after 2000).
 * Expected, child after its exec: main 1 -> in_child 3000.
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
NOINLINE void after(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}
NOINLINE void in_child(void)
{
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
}

NOINLINE int spawn(char *self)
{
    int status = -1;
    pid_t pid = vfork();
    if (pid == 0) {
        execl(self, self, "child", (char *)NULL);
        _exit(127);
    }
    waitpid(pid, &status, 0);
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        for (int i = 0; i < 3000; i++)
            in_child();
        return 0;
    }
    for (int i = 0; i < 1000; i++)
        before();
    int status = spawn(argv[0]);
    for (int i = 0; i < 2000; i++)
        after();
    puts(status == 0 ? "ok" : "FAIL");
    return status != 0;
}
