/* Run by a path (argv[0] is executed again). One process, two images.
 * Expected, first image: main 1 (never returns) -> before 1000.
 * Expected, second image: main 1 -> after 2000; not nested in the first main.
 */
#include <stdio.h>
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

int main(int argc, char **argv)
{
    if (argc == 1) {
        for (int i = 0; i < 1000; i++)
            before();
        execl(argv[0], argv[0], "again", (char *)NULL);
        return 127;
    }
    for (int i = 0; i < 2000; i++)
        after();
    puts("ok");
    return 0;
}
