// Every kind of marker and argument, and names that are hard to carry.
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <ticktrail.h>

static char long_name[100001];

static void *count_elsewhere(void *unused)
{
    pthread_setname_np(pthread_self(), "counter");
    ticktrail_counter("queue", 3);
    return unused;
}

int main(void)
{
    TICKTRAIL_PUSH("outer", ticktrail_int("int", -5), ticktrail_uint("uint", 1ULL << 40),
                   ticktrail_double("double", 2.5), ticktrail_text("text", "héllo"),
                   ticktrail_pointer("pointer", (void *)0x1234));
    ticktrail_push("inner");
    TICKTRAIL_MARK("opened", ticktrail_int("fd", 3));
    ticktrail_pop();
    ticktrail_pop();

    uint64_t first = TICKTRAIL_START("first", ticktrail_int("id", 1));
    uint64_t second = ticktrail_start("second");
    ticktrail_stop(first);
    ticktrail_stop(second);
    ticktrail_start("never stopped");

    ticktrail_counter("queue", 1);
    ticktrail_counter("queue", -2.5);
    pthread_t thread;
    if (pthread_create(&thread, NULL, count_elsewhere, NULL) || pthread_join(thread, NULL))
        return 1;
    ticktrail_counter("odd", INFINITY);

    memset(long_name, 'x', sizeof(long_name) - 1);
    ticktrail_mark(long_name);
    TICKTRAIL_MARK("='\"\n\033[2J\xff", ticktrail_text("a.b[0]", "\xfe"), ticktrail_int("", 1),
                   ticktrail_int("twice", 1), ticktrail_int("twice", 2));
    return 0;
}
