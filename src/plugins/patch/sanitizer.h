// The Compute Sanitizer API and the CUDA driver, found at run time.
#pragma once

#include <sanitizer.h>
#include <stdbool.h>

// The headers of CUDA 12.4 stop short of these, but the library that is found may be newer.
#define SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED 30
#define SANITIZER_INSTRUCTION_SYNCWARP_RELEASE 33
#define SANITIZER_INSTRUCTION_MEMCPY_ASYNC_BARRIER 34
#define SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_GLOBAL 35
#define SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_SHARED 36
#define SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_GLOBAL 37
#define SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_SHARED 38
#define SANITIZER_INSTRUCTION_CUDA_BARRIER_ATTEMPT 39
#define SANITIZER_INSTRUCTION_CLUSTER_BARRIER_WAIT_ENTRY 40

#define SANITIZER_FUNCTIONS(X)                                                                     \
    X(AddPatches)                                                                                  \
    X(Alloc)                                                                                       \
    X(AllocHost)                                                                                   \
    X(EnableCallback)                                                                              \
    X(GetFunctionPcAndSize)                                                                        \
    X(GetResultString)                                                                             \
    X(GetStreamHandle)                                                                             \
    X(MemcpyDeviceToHost)                                                                          \
    X(MemcpyHostToDeviceAsync)                                                                     \
    X(Memset)                                                                                      \
    X(PatchInstructions)                                                                           \
    X(PatchModule)                                                                                 \
    X(SetLaunchCallbackData)                                                                       \
    X(StreamSynchronize)                                                                           \
    X(Subscribe)

// sanitizer.Alloc is sanitizerAlloc, and so on.
extern struct sanitizer {
#define DECLARE(name) __typeof__(sanitizer##name) *(name);
    SANITIZER_FUNCTIONS(DECLARE)
#undef DECLARE
    Sanitizer_SubscriberHandle subscriber;
} sanitizer;

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(CtxSetCurrent)                                                                               \
    X(StreamCreate)                                                                                \
    X(ThreadExchangeStreamCaptureMode)

// No callback may call these.
extern struct driver {
#define DECLARE(name) __typeof__(cu##name) *(name);
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
} driver;

// Set while the callbacks that a thread causes are of our own making.
extern __thread bool is_own_call;

// Whether sanitizer_check() has told the user of a failure.
extern _Atomic bool sanitizer_has_failed;

// Loads the library and becomes its one subscriber, or gives the user one notice and returns false.
bool sanitizer_open(Sanitizer_CallbackFunc callback);

// True on success. Otherwise it tells the user that kernels are not inspected, since `step` failed.
bool sanitizer_check(SanitizerResult result, const char *step);
