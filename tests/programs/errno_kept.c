/* errno must pass through the hooks unchanged, also when they switch buffers.
 * Expected: main 1 -> (get_errno 100000, set_errno 100000).
 */
#include <errno.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

#define ERRNO (*(volatile int *)&errno)

NOINLINE int get_errno(void)
{
    return ERRNO;
}
NOINLINE void set_errno(int value)
{
    ERRNO = value;
}

int main(void)
{
    int bad = 0;
    for (int i = 0; i < 100000; i++) {
        ERRNO = 1000 + i;
        bad += get_errno() != 1000 + i;
        set_errno(2000 + i);
        bad += ERRNO != 2000 + i;
    }
    puts(bad ? "FAIL" : "ok");
    return bad != 0;
}
