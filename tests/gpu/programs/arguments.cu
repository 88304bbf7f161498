// Makes calls that succeed and calls that fail. Prints the addresses and handles that it passed.
#include "spin.cuh"

#include <cuda.h>

extern "C" __global__ void scale(int)
{
}

int main()
{
    cudaStream_t stream;
    void *memory;
    cudaFunction_t function;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void *>(scale)));
    CHECK(cudaMalloc(&memory, 4096));
    cudaMalloc(nullptr, 1ULL << 50);
    CHECK(cudaMemsetAsync(memory, -1, 64, stream));
    cudaMemcpyAsync(memory, nullptr, 64, cudaMemcpyHostToDevice, stream);

    int factor = 2;
    void *parameters[] = { &factor };
    CHECK(cuLaunchKernel(function, 8, 2, 1, 64, 1, 1, 128, stream, parameters, nullptr));
    cuLaunchKernel(function, 1, 1, 1, 4096, 1, 1, 0, stream, parameters, nullptr);
    const CUlaunchConfig config = { 4, 1, 1, 32, 2, 1, 0, stream, nullptr, 0 };
    CHECK(cuLaunchKernelEx(&config, function, parameters, nullptr));
    CHECK(cudaStreamSynchronize(stream));

    CUmodule module;
    cuModuleLoad(&module, "missing.cubin");
    cudaGetErrorString(cudaErrorInvalidValue);
    cudaCreateChannelDesc(8, 8, 0, 0, cudaChannelFormatKindSigned);
    CHECK(cudaFree(memory));
    std::printf("%p %zu %zu %p %p\n", memory, reinterpret_cast<size_t>(stream),
                reinterpret_cast<size_t>(function), static_cast<void *>(parameters),
                static_cast<void *>(&module));
}
