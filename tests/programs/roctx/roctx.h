// ROCTx's twelve functions: X(result, name, parameters).
#pragma once

#include <stdint.h>

#define ROCTX_FUNCTIONS(X)                                                                         \
    X(void, roctxMarkA, (const char *message))                                                     \
    X(int, roctxRangePushA, (const char *message))                                                 \
    X(int, roctxRangePop, (void))                                                                  \
    X(uint64_t, roctxRangeStartA, (const char *message))                                           \
    X(void, roctxRangeStop, (uint64_t id))                                                         \
    X(int, roctxProfilerPause, (uint64_t tid))                                                     \
    X(int, roctxProfilerResume, (uint64_t tid))                                                    \
    X(int, roctxNameOsThread, (const char *name))                                                  \
    X(int, roctxNameHsaAgent, (const char *name, const uint64_t *agent))                           \
    X(int, roctxNameHipDevice, (const char *name, int device))                                     \
    X(int, roctxNameHipStream, (const char *name, const void *stream))                             \
    X(int, roctxGetThreadId, (uint64_t * tid))
