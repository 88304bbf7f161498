// Stands in for libsanitizer-public.so and the driver, on their real headers. Device memory is the
// host's. It prints each module that is patched, and fails the function named in $DOUBLE_FAILS.
#include "sanitizer_double.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static Sanitizer_CallbackFunc subscriber;
static bool is_enabled[SANITIZER_CB_DOMAIN_SIZE][64];
static const void *argument;
static unsigned patch_count;
static struct {
    void *target;
    int value;
    size_t size;
    Sanitizer_StreamHandle stream;
} queued[1 << 16];
static size_t queued_count;
static _Atomic bool has_faulted;

static SanitizerResult outcome(const char *function)
{
    const char *failing = getenv("DOUBLE_FAILS");
    return failing && !strcmp(failing, function) ? SANITIZER_ERROR_NOT_SUPPORTED
                                                 : SANITIZER_SUCCESS;
}

void double_call(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void *data)
{
    if (is_enabled[domain][id])
        subscriber(NULL, domain, id, data);
}

const void *double_argument(void)
{
    const void *given = argument;
    argument = NULL;
    return given;
}

void double_run_stream(Sanitizer_StreamHandle stream)
{
    size_t kept = 0;
    for (size_t i = 0; i < queued_count; i++) {
        if (queued[i].stream == stream)
            memset(queued[i].target, queued[i].value, queued[i].size);
        else
            queued[kept++] = queued[i];
    }
    queued_count = kept;
}

void double_fault(void)
{
    has_faulted = true;
}

uint64_t double_pc(const char *name)
{
    return 0x7f12f0000000 + (strlen(name) << 16);
}

SanitizerResult sanitizerSubscribe(Sanitizer_SubscriberHandle *handle,
                                   Sanitizer_CallbackFunc callback, void *userdata)
{
    *handle = userdata;
    subscriber = callback;
    return outcome(__func__);
}

SanitizerResult sanitizerEnableCallback(uint32_t enable, Sanitizer_SubscriberHandle handle,
                                        Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id)
{
    (void)handle;
    is_enabled[domain][id] = enable && !outcome(__func__);
    return outcome(__func__);
}

SanitizerResult sanitizerGetResultString(SanitizerResult result, const char **text)
{
    *text = result == SANITIZER_ERROR_NOT_SUPPORTED ? "SANITIZER_ERROR_NOT_SUPPORTED" : NULL;
    return SANITIZER_SUCCESS;
}

static void *allocate(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SanitizerResult sanitizerAlloc(CUcontext context, void **address, size_t size)
{
    (void)context;
    *address = allocate(size);
    return outcome(__func__);
}

SanitizerResult sanitizerAllocHost(CUcontext context, void **address, size_t size)
{
    (void)context;
    *address = memset(allocate(size), 0xff, size);
    return outcome(__func__);
}

SanitizerResult sanitizerMemset(void *target, int value, size_t size, Sanitizer_StreamHandle stream)
{
    queued[queued_count++] = (__typeof__(*queued)){ target, value, size, stream };
    double_run_stream(NULL);
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerMemcpyHostToDeviceAsync(void *target, void *source, size_t size,
                                                 Sanitizer_StreamHandle stream)
{
    double_run_stream(stream);
    memcpy(target, source, size);
    return outcome(__func__);
}

SanitizerResult sanitizerMemcpyDeviceToHost(void *target, void *source, size_t size,
                                            Sanitizer_StreamHandle stream)
{
    (void)stream;
    if (has_faulted)
        return SANITIZER_ERROR_UNKNOWN;
    memcpy(target, source, size);
    return outcome(__func__);
}

SanitizerResult sanitizerGetStreamHandle(CUcontext context, CUstream stream,
                                         Sanitizer_StreamHandle *handle)
{
    (void)context;
    *handle = (Sanitizer_StreamHandle)stream;
    return SANITIZER_SUCCESS;
}

SanitizerResult sanitizerStreamSynchronize(Sanitizer_StreamHandle stream)
{
    double_run_stream(stream);
    return SANITIZER_SUCCESS;
}

static const void *patches;

SanitizerResult sanitizerAddPatches(const void *image, CUcontext context)
{
    (void)context;
    patches = image;
    return outcome(__func__);
}

// A fatbin's size follows its first 8 bytes. Its names are there in plain text.
SanitizerResult sanitizerPatchInstructions(Sanitizer_InstructionId id, CUmodule module,
                                           const char *name)
{
    (void)id;
    (void)module;
    if (!memmem(patches, ((const uint64_t *)patches)[1], name, strlen(name) + 1))
        abort();
    patch_count++;
    return outcome(__func__);
}

SanitizerResult sanitizerPatchModule(CUmodule module)
{
    if (!outcome(__func__))
        printf("module %zu has %u patches\n", (size_t)module, patch_count);
    patch_count = 0;
    return outcome(__func__);
}

SanitizerResult sanitizerGetFunctionPcAndSize(CUmodule module, const char *name, uint64_t *pc,
                                              uint64_t *size)
{
    (void)module;
    *pc = double_pc(name);
    *size = 1 << 16;
    return outcome(__func__);
}

SanitizerResult sanitizerSetLaunchCallbackData(Sanitizer_LaunchHandle launch, CUfunction kernel,
                                               Sanitizer_StreamHandle stream, const void *userdata)
{
    (void)launch;
    (void)kernel;
    (void)stream;
    argument = outcome(__func__) ? NULL : userdata;
    return outcome(__func__);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    (void)context;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    (void)flags;
    *stream = (CUstream)stream;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    *mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    return CUDA_SUCCESS;
}
