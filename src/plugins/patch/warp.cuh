// What a patch knows of the warp that runs it.
#pragma once

#include "plugins/patch/lanes.cuh"

HELPER uint64_t block_in_grid()
{
    return blockIdx.x + (uint64_t)gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

HELPER uint32_t thread_in_block()
{
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

HELPER bool leads(uint32_t lanes)
{
    return thread_in_block() % 32 == first_of(lanes);
}

HELPER uint64_t now_ns()
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

HELPER uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}
