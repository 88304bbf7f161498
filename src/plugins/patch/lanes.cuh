// What patches share. A set of lanes has a bit for each.
#pragma once

#include <sanitizer_patching.h>

// `argument` is what the mode's begin() returned, or NULL.
#define PATCH(name, ...)                                                                           \
    extern "C" __device__ __noinline__ SanitizerPatchResult name(void *argument, uint64_t pc,      \
                                                                 ##__VA_ARGS__)

#define HELPER static __device__ __forceinline__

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
