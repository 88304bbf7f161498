// Usage: sharing early|late|pauses
// Asks for CUPTI before or after CUDA starts, and prints the answer. Or it launches 1, 2 and 4
// kernels, the 2 of them between cudaProfilerStop() and cudaProfilerStart().
#include "spin.cuh"

#include <cuda_profiler_api.h>
#include <cupti.h>
#include <string>

extern "C" __global__ void quick()
{
}

static void launch(int count)
{
    while (count--)
        quick<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
}

static void subscribe()
{
    CUpti_SubscriberHandle subscriber;
    auto ignore = [](void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {};
    std::puts(cuptiSubscribe(&subscriber, ignore, nullptr) == CUPTI_SUCCESS ? "got it" : "refused");
}

int main(int, char **argv)
{
    const std::string scene = argv[1];
    if (scene == "early")
        subscribe();
    launch(1);
    if (scene == "late")
        subscribe();
    if (scene == "pauses")
        CHECK(cudaProfilerStop());
    launch(2);
    if (scene == "pauses")
        CHECK(cudaProfilerStart());
    launch(4);
}
