// Stands in for libnvidia-ml.so.1, with three GPUs: one whole, one that is refused, and one with no
// power sensor. It makes the file $FAKE_NVML_MARKS/started when it is loaded, and .../read after a
// whole round. FAKE_NVML is a fault: "hangs_in_load", "hangs_in_read", "crashes" or "mismatch".
#include "record/sensors/nvml_abi.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    VERSION_MISMATCH = 18
};

#define DECLARE(name, ...) int nvml##name(__VA_ARGS__);
NVML_FUNCTIONS(DECLARE)

static unsigned numbers[] = { 0, 1, 2 };

static void mark(const char *name)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/%s", getenv("FAKE_NVML_MARKS"), name);
    close(open(path, O_WRONLY | O_CREAT, 0600));
}

static int has_fault(const char *name)
{
    const char *fault = getenv("FAKE_NVML");
    return fault && !strcmp(fault, name);
}

static void hang_if(const char *fault)
{
    while (has_fault(fault)) {
        mark("hanging");
        pause();
    }
}

__attribute__((constructor)) static void load(void)
{
    mark("started");
    hang_if("hangs_in_load");
}

const char *nvmlErrorString(int result)
{
    return result == VERSION_MISMATCH ? "versions differ" : "other";
}

int nvmlInit_v2(void)
{
    if (has_fault("crashes"))
        abort();
    return has_fault("mismatch") ? VERSION_MISMATCH : NVML_OK;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 3;
    return NVML_OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    *device = &numbers[index];
    return index == 1 ? NO_PERMISSION : NVML_OK;
}

int nvmlDeviceGetName(void *device, char *name, unsigned size)
{
    snprintf(name, size, "Fake %u", *(unsigned *)device);
    return NVML_OK;
}

int nvmlDeviceGetUtilizationRates(void *device, struct nvml_utilization *rates)
{
    static int calls;
    if (++calls > 2)
        mark("read");
    hang_if("hangs_in_read");
    *rates = (struct nvml_utilization){ 70 + *(unsigned *)device, 5 };
    return NVML_OK;
}

int nvmlDeviceGetMemoryInfo(void *device, struct nvml_memory *memory)
{
    (void)device;
    *memory = (struct nvml_memory){ 80ULL << 30, 74ULL << 30, 6ULL << 30 };
    return NVML_OK;
}

int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts)
{
    *milliwatts = 250500;
    return *(unsigned *)device ? NOT_SUPPORTED : NVML_OK;
}

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius)
{
    (void)device;
    *celsius = 61;
    return sensor == NVML_DIE_SENSOR ? NVML_OK : NOT_SUPPORTED;
}
