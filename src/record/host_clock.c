#include "record/host_clock.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <x86intrin.h>

static bool uses_tsc;
static struct moment first;

static uint64_t boottime_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool file_has_word(const char *path, const char *word)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    for (char text[64]; !found && fscanf(file, "%63s", text) == 1;)
        found = !strcmp(text, word);
    fclose(file);
    return found;
}

bool host_clock_init(bool allow_tsc)
{
    uses_tsc =
        allow_tsc &&
        file_has_word("/sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc");
    first = host_clock_now();
    return uses_tsc;
}

uint64_t host_clock_ticks(void)
{
    if (!uses_tsc)
        return boottime_ns();
    _mm_lfence(); // not before the reads that precede it
    return __rdtsc();
}

struct moment host_clock_now(void)
{
    // The tightest of a few tries, in case one is interrupted.
    struct moment best = { 0 };
    uint64_t best_spread = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = host_clock_ticks();
        uint64_t ns = boottime_ns();
        uint64_t spread = host_clock_ticks() - before;
        if (spread < best_spread) {
            best = (struct moment){ uses_tsc ? before + spread / 2 : ns, ns };
            best_spread = spread;
        }
    }
    return best;
}

static double ticks_per_ns(void)
{
    struct moment now = host_clock_now();
    return (double)(now.ticks - first.ticks + 1) / (double)(now.ns - first.ns + 1);
}

static uint64_t saturated(double time)
{
    return time < 0x1p62 ? (uint64_t)time : 1ULL << 62;
}

uint64_t host_clock_ticks_in(uint64_t ns)
{
    return saturated((double)ns * ticks_per_ns());
}

uint64_t host_clock_ns_in(uint64_t ticks)
{
    return saturated((double)ticks / ticks_per_ns());
}

uint64_t host_clock_event_cost_ps(void)
{
    enum {
        EVENTS = 256
    };
    volatile uint64_t ring[2 * EVENTS];
    uint64_t best_ns = UINT64_MAX;
    for (int round = 0; round < 3; round++) {
        uint64_t start_ns = boottime_ns();
        for (size_t i = 0; i < EVENTS; i++) {
            ring[2 * i] = uses_tsc ? __rdtsc() : boottime_ns();
            ring[2 * i + 1] = i;
        }
        uint64_t took_ns = boottime_ns() - start_ns;
        best_ns = took_ns < best_ns ? took_ns : best_ns;
    }
    (void)ring;
    return best_ns * 1000 / EVENTS;
}
