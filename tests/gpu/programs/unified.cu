// Moves 4 MB of unified memory to the device by page faults, and back in the same way.
#include "spin.cuh"

constexpr int COUNT = 1 << 20;

extern "C" __global__ void increment(int *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x]++;
}

int main()
{
    int *values;
    CHECK(cudaFree(nullptr));
    CHECK(cudaMallocManaged(&values, COUNT * sizeof(int)));
    for (int i = 0; i < COUNT; i++)
        values[i] = 1;
    increment<<<COUNT / 256, 256>>>(values);
    CHECK(cudaDeviceSynchronize());
    long sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += values[i];
    std::printf("%ld\n", sum);
    CHECK(cudaFree(values));
}
