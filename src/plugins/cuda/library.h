// CUPTI and the CUDA driver, found at run time.
#pragma once

#include <cupti.h>
#include <stdbool.h>

#define CUPTI_FUNCTIONS(X)                                                                         \
    X(ActivityConfigureUnifiedMemoryCounter)                                                       \
    X(ActivityDisable)                                                                             \
    X(ActivityEnable)                                                                              \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)                                                                \
    X(ActivityRegisterCallbacks)                                                                   \
    X(ActivityRegisterTimestampCallback)                                                           \
    X(ActivitySetAttribute)                                                                        \
    X(EnableAllDomains)                                                                            \
    X(EnableCallback)                                                                              \
    X(GetCallbackName)                                                                             \
    X(GetContextId)                                                                                \
    X(GetDeviceId)                                                                                 \
    X(GetGraphNodeId)                                                                              \
    X(GetResultString)                                                                             \
    X(GetStreamIdEx)                                                                               \
    X(GetVersion)                                                                                  \
    X(Subscribe)

// cupti.Subscribe is cuptiSubscribe, and so on.
extern struct cupti {
#define DECLARE(name) __typeof__(cupti##name) *(name);
    CUPTI_FUNCTIONS(DECLARE)
#undef DECLARE
    CUpti_SubscriberHandle subscriber;
} cupti;

// Either may be NULL.
extern struct driver {
    __typeof__(cuDeviceGetName) *DeviceGetName;
    __typeof__(cuStreamIsCapturing) *StreamIsCapturing;
} driver;

// Set around a call of ours that CUPTI would report as the program's.
extern __thread bool is_asking_driver;

// Loads a CUPTI and becomes its one subscriber, or gives the user one notice and returns false.
bool library_open(CUpti_CallbackFunc callback);

// True on success. Otherwise it tells the user that `step` failed, and that `missing` are missing.
bool library_check(CUptiResult result, const char *step, const char *missing);
