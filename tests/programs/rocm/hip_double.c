// Stands in for a HIP runtime that has GPUs. Like AMD's, it loads rocprofiler-sdk if there is a
// tool, and ends the program if it cannot.
#define __HIP_PLATFORM_AMD__ // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "sdk_double.h"

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <stdlib.h>

static void *sdk;

#define IN_SDK(name, ...) (sdk ? ((__typeof__(&(name)))dlsym(sdk, #name))(__VA_ARGS__) : (void)0)

hipError_t hipMalloc(void **ptr, size_t size)
{
    if (!sdk && getenv("ROCP_TOOL_LIBRARIES")) {
        // It stays private if a private library has linked it.
        int scope = getenv("SDK_IS_PRIVATE") ? RTLD_LOCAL : RTLD_GLOBAL;
        if (!(sdk = dlopen(getenv("ROCPROFILER_REGISTER_LIBRARY"), RTLD_LAZY | scope)))
            abort();
        IN_SDK(sdk_double_start);
    }
    *ptr = (void *)0xabc000;
    return size ? hipSuccess : hipErrorInvalidValue;
}

hipError_t hipFree(void *ptr)
{
    return ptr ? hipDeviceSynchronize() : hipSuccess;
}

hipError_t hipDeviceSynchronize(void)
{
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *prop, int deviceId)
{
    *prop = (hipDeviceProp_t){ .name = "Instinct", .warpSize = 64 + deviceId };
    return hipSuccess;
}

hipError_t hipLaunchKernel(const void *function_address, dim3 numBlocks, dim3 dimBlocks,
                           void **args, size_t sharedMemBytes, hipStream_t stream)
{
    (void)function_address, (void)args, (void)sharedMemBytes, (void)stream;
    const uint32_t grid[] = { numBlocks.x * dimBlocks.x, numBlocks.y * dimBlocks.y,
                              numBlocks.z * dimBlocks.z };
    IN_SDK(sdk_double_dispatch, 0, grid, &dimBlocks.x);
    return hipSuccess;
}

hipError_t hipMemcpy(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind)
{
    (void)dst, (void)src, (void)kind;
    IN_SDK(sdk_double_copy_to_host, sizeBytes);
    return hipSuccess;
}

// As a library that goes straight to HSA would, on the second GPU.
void launch_behind_hips_back(void)
{
    IN_SDK(sdk_double_dispatch, 1, (uint32_t[]){ 100, 1, 1 }, (uint32_t[]){ 64, 1, 1 });
}
