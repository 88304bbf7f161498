// How the ROCm plugin learns which HIP call is enqueueing, since each is loaded in its own way.
#pragma once

#include <stdint.h>

struct hip_call {
    uint64_t link; // 0 outside a call that may enqueue
    uint64_t stream;
};

// Of the calling thread. The preloaded stubs define it, and a build may have none.
__attribute__((weak, visibility("default"))) struct hip_call *ticktrail_hip_call(void);
