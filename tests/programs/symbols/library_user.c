/* Link with library.c. Each file has a static function named helper.
 * Expected: main 1 -> (this helper 10, exported 10 -> the library's helper 20).
 */
#include <stdio.h>

static volatile int sink;

void exported(void);

__attribute__((noinline)) static void helper(void) // at: helper
{
    sink = 4;
}

int main(void)
{
    for (int i = 0; i < 10; i++) {
        helper();
        exported();
    }
    puts("ok");
    return 0;
}
