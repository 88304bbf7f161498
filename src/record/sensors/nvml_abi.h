// As much of NVIDIA's management library as ticktrail calls. tests/gpu compares it with nvml.h.
#pragma once

#define NVML_LIBRARY "libnvidia-ml.so.1"

enum {
    NVML_OK = 0,
    NVML_DIE_SENSOR = 0,
    NVML_NAME_BYTES = 96,
};

struct nvml_utilization {
    unsigned gpu_percent, memory_percent;
};

struct nvml_memory {
    unsigned long long total_bytes, free_bytes, used_bytes;
};

// X(name after "nvml", parameters...). Each returns an int. A device is a pointer.
#define NVML_FUNCTIONS(X)                                                                          \
    X(Init_v2, void)                                                                               \
    X(DeviceGetCount_v2, unsigned *count)                                                          \
    X(DeviceGetHandleByIndex_v2, unsigned index, void **device)                                    \
    X(DeviceGetName, void *device, char *name, unsigned size)                                      \
    X(DeviceGetUtilizationRates, void *device, struct nvml_utilization *rates)                     \
    X(DeviceGetMemoryInfo, void *device, struct nvml_memory *memory)                               \
    X(DeviceGetPowerUsage, void *device, unsigned *milliwatts)                                     \
    X(DeviceGetTemperature, void *device, int sensor, unsigned *celsius)
