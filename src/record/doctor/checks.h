// Finds out what this machine can record, by trying each thing.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum finding_status {
    FINDING_MISSING,
    FINDING_LIMITED, // it works, but not in full, or through a fallback
    FINDING_OK,
};

struct finding {
    enum finding_status status;
    char detail[1024];
    char advice[512]; // how to get the rest, or ""
};

// The advice may be NULL.
__attribute__((format(printf, 4, 5))) void find(struct finding *finding, enum finding_status status,
                                                const char *advice, const char *format, ...);

// Whether the plugin was built and loads. If not, the finding says why.
bool try_plugin(const char *guests, const char *file, const char *advice, struct finding *finding);

// Each runs in a process of its own, so it may leak, hang or crash. `guests` is the folder of the
// runtime and the plugins.
typedef void check_function(const char *guests, struct finding *finding);

struct check {
    const char *key, *title;
    check_function *run;
};

extern const struct check checks[];
extern const size_t check_count;

// One finding for each check. The caller frees the array.
struct finding *run_checks(const char *guests);

// In cpu_checks.c.
check_function check_runtime, check_clock, check_rseq, check_sampling, check_debug_files,
    check_debuginfod, check_python;

// In sensor_checks.c.
check_function check_process_sensors, check_cpu_frequency, check_software_counters,
    check_hardware_counters, check_nvml, check_amdgpu;

// In rocm_checks.c.
check_function check_hip, check_rocm_sdk;

// In opencl_checks.c.
check_function check_opencl;

// In runtime_checks.c.
check_function check_mpi, check_openmp, check_kokkos, check_nccl;

// In inspect_checks.c.
check_function check_gpu_counters, check_sanitizer_api, check_nvdisasm;

// In cuda_checks.c.
check_function check_cuda_plugin, check_cuda_driver, check_cupti;
