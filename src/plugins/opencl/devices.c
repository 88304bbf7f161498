#include "plugins/opencl/devices.h"

#include "plugins/names.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

uint64_t devices_host_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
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
    device_clock_init(&device->clock, device->number, devices_host_ns);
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
    device_clock_report(&device->clock, device->offset_ns);
}
