// What the test programs share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (int error = (call)) {                                                                  \
            std::fprintf(stderr, "%s gave error %d\n", #call, error);                              \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

constexpr uint64_t MS = 1000000;

// No test may leave the GPU busy for longer.
constexpr uint64_t GIVE_UP_NS = 20000 * MS;

__device__ inline void spin(uint64_t length_ns)
{
    uint64_t start_ns, now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start_ns));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    while (now_ns - start_ns < length_ns && now_ns - start_ns < GIVE_UP_NS);
}

// Loading a kernel at its first launch may wait for those that are running.
template <typename Kernel> void load(Kernel kernel)
{
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, kernel));
}
