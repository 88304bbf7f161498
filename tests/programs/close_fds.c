/* Closes every descriptor above 2, moves into a new directory "elsewhere", and reuses
 * the low descriptor numbers for a file of its own, which must stay empty.
 * Expected: main 1 -> (before 1000, after 20000).
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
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

int main(void)
{
    struct stat info;
    int fd = -1;
    for (int i = 0; i < 1000; i++)
        before();
    closefrom(3);
    mkdir("elsewhere", 0700);
    if (chdir("elsewhere"))
        return 1;
    for (int i = 0; i < 16; i++)
        fd = open("must_stay_empty", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < 20000; i++)
        after();
    int good = fstat(fd, &info) == 0 && info.st_size == 0;
    puts(good ? "ok" : "FAIL");
    return !good;
}
