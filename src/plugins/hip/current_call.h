// How the ROCm plugin learns which HIP call is enqueueing, since each is loaded in its own way.
#pragma once

#include <stdint.h>

struct hip_call {
    uint64_t link; // 0 outside a call that may enqueue
    uint64_t stream;
};

// Of the calling thread. Weak, since a build may have no HIP plugin.
__attribute__((weak, visibility("default"))) struct hip_call ticktrail_hip_call(void);
