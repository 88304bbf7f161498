#include "record/sensors/nvml.h"

#include "record/sensors/nvml_abi.h"

#include <dlfcn.h>
#include <stdio.h>

struct gpu {
    void *device;
    uint32_t number;
    char name[NVML_NAME_BYTES];
};

struct nvml {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses): a name
    NVML_FUNCTIONS(DECLARE)
#undef DECLARE
    VECTOR(struct gpu) gpus;
};

static void add_gpu(struct nvml *nvml, uint32_t number)
{
    struct gpu gpu = { .number = number };
    // It refuses a GPU that a container was not given.
    if (nvml->DeviceGetHandleByIndex_v2(number, &gpu.device) != NVML_OK)
        return;
    if (!nvml->DeviceGetName || nvml->DeviceGetName(gpu.device, gpu.name, sizeof(gpu.name)))
        snprintf(gpu.name, sizeof(gpu.name), "NVIDIA GPU");
    *vector_push(&nvml->gpus) = gpu;
}

// Returns why there is no GPU, or NULL.
static char *find_gpus(struct nvml *nvml)
{
    void *library = dlopen(NVML_LIBRARY, RTLD_LAZY);
    if (!library)
        return xstrdup(NVML_LIBRARY " was not found");
#define RESOLVE(name, ...) nvml->name = dlsym(library, "nvml" #name);
    NVML_FUNCTIONS(RESOLVE)
#undef RESOLVE
    const char *(*describe)(int result) = dlsym(library, "nvmlErrorString");
    if (!describe || !nvml->Init_v2 || !nvml->DeviceGetCount_v2 || !nvml->DeviceGetHandleByIndex_v2)
        return xstrdup(NVML_LIBRARY " is too old");
    unsigned count = 0;
    int result = nvml->Init_v2();
    if (result != NVML_OK || (result = nvml->DeviceGetCount_v2(&count)) != NVML_OK)
        return xasprintf("NVML did not start: %s", describe(result));
    for (uint32_t number = 0; number < count; number++)
        add_gpu(nvml, number);
    return nvml->gpus.count ? NULL : xstrdup("NVML has no GPU that this user may see");
}

// The library stays loaded and started: shutting it down is slow, and we are about to exit.
static void close_nvml(void *state)
{
    struct nvml *nvml = state;
    vector_deinit(&nvml->gpus);
    free(nvml);
}

static void *open_nvml(void *ret_failure)
{
    struct nvml *nvml = xcalloc(1, sizeof(*nvml));
    char *failure = find_gpus(nvml);
    if (!failure)
        return nvml;
    if (ret_failure)
        *(char **)ret_failure = failure;
    else
        free(failure);
    close_nvml(nvml);
    return NULL;
}

static void read_nvml(void *state, struct round *round)
{
    const struct nvml *nvml = state;
#define GOT(name, ...) (nvml->name && nvml->name(gpu->device, __VA_ARGS__) == NVML_OK)
    vector_for_each (gpu, &nvml->gpus) {
        struct nvml_utilization rates;
        struct nvml_memory memory;
        unsigned value;
        if (GOT(DeviceGetUtilizationRates, &rates))
            round_add(round, SENSOR_GPU_LOAD, gpu->number, gpu->name, rates.gpu_percent);
        if (GOT(DeviceGetMemoryInfo, &memory))
            round_add(round, SENSOR_GPU_MEMORY, gpu->number, gpu->name, memory.used_bytes);
        if (GOT(DeviceGetPowerUsage, &value))
            round_add(round, SENSOR_GPU_POWER, gpu->number, gpu->name, value);
        if (GOT(DeviceGetTemperature, NVML_DIE_SENSOR, &value))
            round_add(round, SENSOR_GPU_TEMPERATURE, gpu->number, gpu->name, value * 1000ULL);
    }
#undef GOT
}

const struct sensor_source nvml_source = { .open = open_nvml,
                                           .read = read_nvml,
                                           .close = close_nvml };
