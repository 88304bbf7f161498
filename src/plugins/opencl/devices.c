#include "plugins/opencl/devices.h"

#include "plugins/names.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

enum {
    MAX_REPORT_INTERVAL_NS = 1000 * 1000 * 1000,
    CLOCK_READINGS = 4,
};

uint64_t devices_host_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The closest of several, since the thread may be preempted between the two clocks.
static uint64_t read_both_clocks(uint64_t *ret_ticks)
{
    uint64_t best_ns = 0, best_width = UINT64_MAX;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        uint64_t before = host->ticks();
        uint64_t ns = devices_host_ns();
        uint64_t width = host->ticks() - before;
        if (width <= best_width) {
            best_width = width;
            best_ns = ns;
            *ret_ticks = before + width / 2;
        }
    }
    return best_ns;
}

struct device *devices_find(cl_device_id handle)
{
    static struct device *newest;
    for (struct device *device = newest; device; device = device->older)
        if (device->handle == handle)
            return device;
    struct device *device = calloc(1, sizeof(*device));
    if (!device)
        return NULL;
    *device = (struct device){ .handle = handle,
                               .number = newest ? newest->number + 1 : PLUGIN_OPENCL,
                               .older = newest };
    device->reported_ns = device->first_ns = read_both_clocks(&device->first_ticks);
    char name[1024] = "";
    driver.clGetDeviceInfo(handle, CL_DEVICE_NAME, sizeof(name) - 1, name, NULL);
    host->device(device->number, name, "clGetEventProfilingInfo");
    return newest = device;
}

void device_fit_clock(struct device *device, uint64_t queued_ns, uint64_t before_ns,
                      uint64_t after_ns)
{
    // It moves only as far as it must, so a driver that uses the host's clock keeps an exact 0.
    device->offset_ns = MAX(device->offset_ns, (int64_t)(queued_ns - after_ns));
    device->offset_ns = MIN(device->offset_ns, (int64_t)(queued_ns - before_ns));
    if (!device->has_offset)
        host->device_clock(device->number, device->first_ns + (uint64_t)device->offset_ns,
                           device->first_ticks);

    // The intervals double, so that no time lies far beyond the line that it is converted by.
    uint64_t interval_ns = MIN(device->reported_ns - device->first_ns, MAX_REPORT_INTERVAL_NS);
    if (!device->has_offset || devices_host_ns() - device->reported_ns > interval_ns) {
        uint64_t ticks = 0;
        device->reported_ns = read_both_clocks(&ticks);
        host->device_clock(device->number, device->reported_ns + (uint64_t)device->offset_ns,
                           ticks);
    }
    device->has_offset = true;
}
