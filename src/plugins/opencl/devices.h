// OpenCL devices, and how their clocks relate to the host's.
//
// A device counts nanoseconds from an origin of its own, and stamps each command as queued during
// the call that enqueues it. Each command so bounds the offset from both sides.
#pragma once

#include "plugins/device/clock.h"
#include "plugins/opencl/driver.h"

struct device {
    cl_device_id handle;
    uint32_t number;
    struct device *older;

    // The collector's.
    int64_t offset_ns; // from the host's raw clock to its own
    struct device_clock clock;
};

// Announces a new one. NULL if memory ran out. Not thread-safe.
struct device *devices_find(cl_device_id handle);

// CLOCK_MONOTONIC_RAW, which many drivers use themselves.
uint64_t devices_host_ns(void);

// The device's clock read `queued_ns` between those two times of the host's.
void device_fit_clock(struct device *device, uint64_t queued_ns, uint64_t before_ns,
                      uint64_t after_ns);
