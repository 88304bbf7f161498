#include "plugins/device/clock.h"

#include "plugins/names.h"

#include <sys/param.h>

enum {
    MAX_INTERVAL_NS = 1000 * 1000 * 1000,
    READINGS = 4,
};

// The closest of several, since the thread may be preempted between the two clocks.
static uint64_t read_both(const struct device_clock *clock, uint64_t *ret_ticks)
{
    uint64_t best_ns = 0, best_width = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = host->ticks();
        uint64_t ns = clock->read_ns();
        uint64_t width = host->ticks() - before;
        if (width <= best_width) {
            best_width = width;
            best_ns = ns;
            *ret_ticks = before + width / 2;
        }
    }
    return best_ns;
}

void device_clock_init(struct device_clock *clock, uint32_t device, uint64_t (*read_ns)(void))
{
    *clock = (struct device_clock){ .device = device, .read_ns = read_ns };
    clock->reported_ns = clock->first_ns = read_both(clock, &clock->first_ticks);
}

void device_clock_report(struct device_clock *clock, int64_t offset_ns)
{
    if (!clock->has_reported)
        host->device_clock(clock->device, clock->first_ns + (uint64_t)offset_ns,
                           clock->first_ticks);
    // The intervals double, so that no time lies far beyond the line that it is converted by.
    uint64_t interval_ns = MIN(clock->reported_ns - clock->first_ns, MAX_INTERVAL_NS);
    if (!clock->has_reported || clock->read_ns() - clock->reported_ns > interval_ns) {
        uint64_t ticks = 0;
        clock->reported_ns = read_both(clock, &ticks);
        host->device_clock(clock->device, clock->reported_ns + (uint64_t)offset_ns, ticks);
    }
    clock->has_reported = true;
}
