/* gcc -O2 turns scale into a .constprop or .isra clone, moves the body of log_slowly into a .part,
 * and moves the error path of checked into a .cold piece.
 * Expected: main 1 -> (scale 100, checked 100 -> complain 10, log_slowly's body 50).
 */
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE static void scale(const int *value, int factor) // at: scale
{
    sink = *value * factor;
}

NOINLINE __attribute__((cold)) static void complain(void)
{
    sink = -1;
}

NOINLINE int checked(int value) // at: checked
{
    if (value % 10 == 0) {
        complain();
        sink = -2;
        return sink;
    }
    return value;
}

void log_slowly(int value) // at: log_slowly
{
    if (__builtin_expect(value < 50, 1))
        return;
    for (int i = 0; i < value; i++) {
        char text[64];
        sink = snprintf(text, sizeof text, "%d %d", i, sink);
        sink = snprintf(text, sizeof text, "%x %d", i, sink);
        sink = snprintf(text, sizeof text, "%o %d", i, sink);
    }
}

int main(void)
{
    void (*volatile log_value)(int) = log_slowly;
    for (int i = 0; i < 100; i++) {
        scale(&i, 3);
        sink = checked(i);
        log_value(i);
    }
    puts("ok");
    return 0;
}

void log_twice(int value)
{
    log_slowly(value);
    log_slowly(value + 1);
}
