// Tells the recorder how a device's clock relates to the trail's, through a clock that the host can
// read and that runs at a known offset from the device's. Not thread-safe.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct device_clock {
    uint32_t device;
    uint64_t (*read_ns)(void);
    uint64_t first_ns, first_ticks, reported_ns;
    bool has_reported;
};

void device_clock_init(struct device_clock *clock, uint32_t device, uint64_t (*read_ns)(void));

// Call it before reporting work. Most calls do nothing.
void device_clock_report(struct device_clock *clock, int64_t offset_ns);
