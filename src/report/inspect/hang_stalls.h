// --hang's records as stalls, each with its warps in groups that do the same thing.
#pragma once

#include "inspection/hang.h"
#include "timeline/inspection.h"

struct stalled_warp {
    uint32_t block[3], warp;
};

struct warp_group {
    struct hang_warp like;                                   // all but its block and warp
    const struct inspected_function *functions[HANG_PLACES]; // of its places
    VECTOR(struct stalled_warp) warps;                       // by block, then warp
};

struct stall {
    const struct inspected_launch *launch;
    enum hang_verdict verdict;
    bool ended_process;
    uint64_t stalled_ns;
    uint64_t over_after_ns;           // 0 unless it moved again
    VECTOR(struct warp_group) groups; // by state, then largest first
};

struct stalls {
    VECTOR(struct stall) list; // in the order found
};

struct stalls *stalls_read(struct inspection *inspection);
void stalls_destroy(struct stalls *stalls);
