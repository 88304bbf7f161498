#include "plugins/cuda/call_table.h"

#include <cupti.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

// clang-format off
#define BARE(pattern, role) { pattern, role, NO_PARAMETER, NO_PARAMETER, NULL }
#define ON_STREAM(call, role)                                                                      \
    { #call, role, offsetof(call##_params, hStream), NO_PARAMETER, NULL }
#define COPY(call, role, size, name)                                                               \
    { #call, role, NO_PARAMETER, offsetof(call##_params, size), name }
#define ASYNC_COPY(call, size, name)                                                               \
    { #call, CALL_COPIES, offsetof(call##_params, hStream), offsetof(call##_params, size), name }
// clang-format on

// The first match counts. Patterns let in the calls of CUDA versions later than our headers.
static const struct call_kind kinds[] = {
    ON_STREAM(cuLaunchKernel, CALL_LAUNCHES),
    ON_STREAM(cuLaunchCooperativeKernel, CALL_LAUNCHES),
    BARE("cuLaunchKernelEx", CALL_LAUNCHES_BY_CONFIG),
    COPY(cuMemcpyHtoD_v2, CALL_COPIES, ByteCount, "Memcpy HtoD"),
    COPY(cuMemcpyDtoD_v2, CALL_COPIES, ByteCount, "Memcpy DtoD"),
    // Of the copies that are called synchronous, only this one always is.
    COPY(cuMemcpyDtoH_v2, CALL_COPIES_AND_WAITS, ByteCount, "Memcpy DtoH"),
    COPY(cuMemsetD8_v2, CALL_COPIES, N, "Memset"),
    ASYNC_COPY(cuMemcpyHtoDAsync_v2, ByteCount, "Memcpy HtoD"),
    ASYNC_COPY(cuMemcpyDtoDAsync_v2, ByteCount, "Memcpy DtoD"),
    ASYNC_COPY(cuMemcpyDtoHAsync_v2, ByteCount, "Memcpy DtoH"),
    ASYNC_COPY(cuMemsetD8Async, N, "Memset"),

    BARE("cuCtxSynchronize", CALL_WAITS_FOR_CONTEXT),
    BARE("cuCtxSynchronize_v2", CALL_WAITS_FOR_GIVEN_CONTEXT),
    ON_STREAM(cuStreamSynchronize, CALL_WAITS_FOR_STREAM),
    BARE("cuEventSynchronize", CALL_WAITS_FOR_EVENT),
    ON_STREAM(cuEventRecord, CALL_RECORDS_EVENT),
    ON_STREAM(cuEventRecordWithFlags, CALL_RECORDS_EVENT),
    BARE("cuEventDestroy*", CALL_DESTROYS_EVENT),
    BARE("cuStreamBeginCapture*", CALL_BEGINS_CAPTURE),
    BARE("cuStreamEndCapture", CALL_ENDS_CAPTURE),

    // The driver call inside stands for it: a callback here costs 0.2 us more on every launch.
    BARE("cudaLaunch?(Cooperative)Kernel*", CALL_OPTIONAL),
    BARE("cu?(da)LaunchHostFunc*", CALL_PLAIN),
    BARE("cu?(da)@(Launch|GraphLaunch|Memcpy|Memset)*", CALL_ENQUEUES),
    // These can run kernels and copies of the driver's own.
    BARE("cu?(da)Graph@(Instantiate|Upload)*", CALL_ENQUEUES),
    BARE("cu?(da)MemPrefetch*", CALL_ENQUEUES),

    BARE("cu@(daMalloc|MemAlloc)Managed", CALL_ALLOCATES_MANAGED),
    BARE("cudaMalloc?(Async|FromPoolAsync)", CALL_ALLOCATES),
    BARE("cuMem@(Alloc@(_v2|Async|FromPoolAsync)|Create)", CALL_ALLOCATES),
    BARE("cudaFree?(Async)", CALL_FREES),
    BARE("cuMem@(Free@(_v2|Async)|Release)", CALL_FREES),
    BARE("cuda@(Malloc|Free|HostAlloc|HostRegister|HostUnregister)*", CALL_PLAIN),
    BARE("cuMem@(Alloc|Free|HostAlloc|HostRegister|HostUnregister)*", CALL_PLAIN),
    BARE("cuMem@(Map|Unmap)", CALL_PLAIN),
    BARE("cuda*Synchronize", CALL_PLAIN),
    BARE("cudaEventRecord*", CALL_PLAIN),
    BARE("cu?(da)StreamWait*", CALL_PLAIN),
    BARE("cudaStream@(Begin|End)Capture*", CALL_PLAIN),
    BARE("cudaDeviceReset", CALL_PLAIN),

    BARE("cu?(da)ProfilerStop", CALL_PAUSES),
    BARE("cu?(da)ProfilerStart", CALL_RESUMES),
    // Not those of the compiler's own code, such as __cudaPushCallConfiguration.
    BARE("cu*", CALL_OPTIONAL),
};

const struct call_kind *call_table_find(const char *callback_name, struct call_name *ret_name)
{
    char *text = ret_name->text;
    snprintf(text, sizeof(ret_name->text), "%s", callback_name);

    // A runtime call's suffix only dates it, but a driver call's _v2 changes its parameters.
    char *suffix = strstr(text, "_pt");
    ret_name->per_thread = suffix;
    if (!strncmp(text, "cuda", 4))
        suffix = strchr(text, '_');
    if (suffix)
        *suffix = 0;

    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
        if (!fnmatch(kinds[i].pattern, text, FNM_EXTMATCH)) {
            text[strcspn(text, "_")] = 0;
            return &kinds[i];
        }
    return NULL;
}
