// What patches share. A set of lanes has a bit for each.
#pragma once

#include "plugins/patch/graph_nodes.h"

#include <sanitizer_patching.h>

// Pass `argument` through find_launch() before any other use.
#define PATCH(name, ...)                                                                           \
    extern "C" __device__ __noinline__ SanitizerPatchResult name(void *argument, uint64_t pc,      \
                                                                 ##__VA_ARGS__)

#define HELPER static __device__ __forceinline__

// Makes `argument` what the mode's begin() returned, or returns false if the launch is not
// inspected. Only the low half tells: after the patch of a generic access, the library of CUDA 13.0
// may call that of another memory too, with what the first left in the registers. Its result, 0, is
// then in that half.
HELPER bool find_launch(void *&argument)
{
    uintptr_t bits = (uintptr_t)argument;
    if ((uint32_t)bits && (bits & GRAPH_TABLE_MARK)) {
        uint64_t grid_id;
        asm("mov.u64 %0, %%gridid;" : "=l"(grid_id));
        argument = ((void **)(bits - GRAPH_TABLE_MARK - 1))[grid_id % GRAPH_TABLE_ENTRIES];
    }
    return (uint32_t)(uintptr_t)argument;
}

HELPER int first_of(uint32_t lanes)
{
    return __ffs(lanes) - 1;
}

// How many of them come before this thread's lane.
HELPER uint32_t rank_in(uint32_t lanes)
{
    uint32_t lower;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower));
    return __popc(lanes & lower);
}
