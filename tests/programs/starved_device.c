// Plays a device plugin whose device waits for prepare() in every round, and prints for how many
// nanoseconds prepare() ran. submit() spends long enough in its launch to be sampled there.
#include "runtime/plugin.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    ROUNDS = 10,
    MS = 1000000
};

static const struct plugin_host *host;

__attribute__((always_inline, no_instrument_function)) static inline uint64_t
now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

// A macro, so that samples find the caller and nothing in between.
#define COMPUTE_FOR(length_ns)                                                                     \
    for (uint64_t end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + (length_ns);                          \
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)                                                \
        for (volatile int i = 0; i < 20000; i++)

__attribute__((noinline)) static void prepare(void)
{
    COMPUTE_FOR(30 * MS);
}

__attribute__((noinline)) static void submit(uint64_t link)
{
    struct plugin_work work = { .name = host->name("scale"), .link = link };
    host->call_begin(host->name("fakeLaunch"), link);
    work.start_ticks = host->ticks();
    COMPUTE_FOR(10 * MS);
    work.end_ticks = host->ticks();
    host->call_end(&(struct plugin_call_end){ 0 });
    host->work(&work);
}

int main(void)
{
    host = plugin_host();
    if (!host)
        return 2;
    host->device(0, "Starved", "starved_device");
    submit(1);
    uint64_t total_ns = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t start_ns = now_ns(CLOCK_BOOTTIME);
        prepare();
        total_ns += now_ns(CLOCK_BOOTTIME) - start_ns;
        submit(2 + round);
    }
    printf("%" PRIu64 "\n", total_ns);
    return 0;
}
