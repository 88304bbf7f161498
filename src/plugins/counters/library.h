// CUPTI and the CUDA driver, found at run time.
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <stdbool.h>

#define CUPTI_FUNCTIONS(X)                                                                         \
    X(DeviceGetChipName)                                                                           \
    X(EnableDomain)                                                                                \
    X(GetCallbackName)                                                                             \
    X(GetCubinCrc)                                                                                 \
    X(GetDeviceId)                                                                                 \
    X(GetResultString)                                                                             \
    X(PCSamplingDisable)                                                                           \
    X(PCSamplingEnable)                                                                            \
    X(PCSamplingGetData)                                                                           \
    X(PCSamplingGetNumStallReasons)                                                                \
    X(PCSamplingGetStallReasons)                                                                   \
    X(PCSamplingSetConfigurationAttribute)                                                         \
    X(PCSamplingStart)                                                                             \
    X(PCSamplingStop)                                                                              \
    X(ProfilerInitialize)                                                                          \
    X(SassMetricsDisable)                                                                          \
    X(SassMetricsEnable)                                                                           \
    X(SassMetricsFlushData)                                                                        \
    X(SassMetricsGetDataProperties)                                                                \
    X(SassMetricsGetProperties)                                                                    \
    X(SassMetricsSetConfig)                                                                        \
    X(SassMetricsUnsetConfig)                                                                      \
    X(Subscribe)

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(CtxSynchronize)                                                                              \
    X(FuncGetName)                                                                                 \
    X(GraphChildGraphNodeGetGraph)                                                                 \
    X(GraphGetNodes)                                                                               \
    X(GraphKernelNodeGetParams_v2)                                                                 \
    X(GraphNodeGetType)                                                                            \
    X(KernelGetName)                                                                               \
    X(StreamIsCapturing)

// cupti.Subscribe is cuptiSubscribe, and so on.
extern struct cupti {
#define DECLARE(name) __typeof__(cupti##name) *(name);
    CUPTI_FUNCTIONS(DECLARE)
#undef DECLARE
    CUpti_SubscriberHandle subscriber;
} cupti;

extern struct driver {
#define DECLARE(name) __typeof__(cu##name) *(name);
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
} driver;

// Loads a CUPTI and becomes its one subscriber, or gives the user one notice and returns false.
bool library_open(CUpti_CallbackFunc callback);

// True on success. Otherwise it tells the user why kernels are not inspected.
bool library_check(CUptiResult result, const char *step);

// Calls a function of CUPTI, and checks its result.
#define CUPTI_CALL(name, ...) library_check(cupti.name(__VA_ARGS__), "cupti" #name)

// Passes on what calloc() or the like returned, after a notice if that is NULL.
void *library_allocated(void *memory);
