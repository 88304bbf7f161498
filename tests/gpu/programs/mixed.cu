// Every way to enqueue and to wait, on several streams and two threads, inside NVTX ranges.
// Expected: fill 1, scale 20, timed 1, by_driver 1, by_config 1, on_thread 5, and 10 each of
// root, left and right. Memcpy HtoD 3, DtoH 2, DtoD 1; Memset 2.
#include "spin.cuh"

#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <vector>

extern "C" {
__global__ void fill(float *values)
{
    __shared__ float fixed[64];
    extern __shared__ float sized[];
    fixed[threadIdx.x] = sized[threadIdx.x] = threadIdx.x;
    __syncthreads();
    values[threadIdx.x] = fixed[31 - threadIdx.x] + sized[31 - threadIdx.x];
}

__global__ void scale(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

#define SPINNER(name, length_ns)                                                                   \
    __global__ void name()                                                                         \
    {                                                                                              \
        spin(length_ns);                                                                           \
    }
SPINNER(timed, 50 * MS)
SPINNER(by_driver, 1000)
SPINNER(by_config, 1000)
SPINNER(on_thread, 1000)
SPINNER(root, 10000)
SPINNER(left, 100000)
SPINNER(right, 100000)
}

constexpr size_t COUNT = 1 << 18, BYTES = COUNT * sizeof(float);

static void replay_graph(cudaStream_t first, cudaStream_t second)
{
    cudaEvent_t forked, joined;
    CHECK(cudaEventCreate(&forked));
    CHECK(cudaEventCreate(&joined));
    CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    root<<<1, 1, 0, first>>>();
    CHECK(cudaEventRecord(forked, first));
    CHECK(cudaStreamWaitEvent(second, forked));
    left<<<1, 1, 0, first>>>();
    right<<<1, 1, 0, second>>>();
    CHECK(cudaEventRecord(joined, second));
    CHECK(cudaStreamWaitEvent(first, joined));
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK(cudaStreamEndCapture(first, &graph));
    CHECK(cudaGraphInstantiate(&replay, graph));
    for (int i = 0; i < 10; i++)
        CHECK(cudaGraphLaunch(replay, first));
    CHECK(cudaStreamSynchronize(second)); // covers none of them
    CHECK(cudaStreamSynchronize(first));
}

int main()
{
    std::vector<float> pageable(COUNT);
    float *pinned, *values, *other;
    cudaStream_t streams[2];
    cudaEvent_t event;
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaMalloc(&values, BYTES));
    CHECK(cudaMalloc(&other, BYTES));
    CHECK(cudaEventCreate(&event));
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

    nvtxRangePushA("prepare");
    CHECK(cudaMemset(values, 0, BYTES));
    CHECK(cudaMemcpy(other, pageable.data(), BYTES, cudaMemcpyHostToDevice));
    fill<<<dim3(2, 3, 4), dim3(32, 2), 1024>>>(values);
    CHECK(cudaMemcpy(other, values, 4096, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpy(pageable.data(), other, 128, cudaMemcpyDeviceToHost));
    nvtxRangePop();

    // These enqueue nothing.
    CHECK(cudaMemcpy(other, pinned, 0, cudaMemcpyHostToDevice));
    CHECK(cudaMemsetAsync(other, 0, 0));
    scale<<<1, 4096>>>(values);
    CHECK(cudaGetLastError() == cudaSuccess);

    for (int i = 0; i < 2; i++) {
        float *target = i ? other : values;
        nvtxRangePushA("step");
        CHECK(cudaMemcpyAsync(target, pinned, BYTES, cudaMemcpyDefault, streams[i]));
        for (int j = 0; j < 10; j++)
            scale<<<COUNT / 256, 256, 0, streams[i]>>>(target);
        nvtxRangePop();
    }
    CHECK(cudaMemcpyAsync(pinned, values, BYTES, cudaMemcpyDeviceToHost, streams[0]));
    CHECK(cudaMemsetAsync(values, 7, 512, streams[0]));
    CHECK(cudaEventRecord(event, streams[0]));
    timed<<<1, 1, 0, streams[0]>>>();
    CHECK(cudaEventSynchronize(event)); // does not cover `timed`
    nvtxMarkA("copied");

    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, (const void *)by_driver));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, streams[1], nullptr, nullptr));
    CHECK(cuStreamSynchronize(streams[1]));
    cudaLaunchConfig_t config = { dim3(1), dim3(1), 0, streams[1] };
    CHECK(cudaLaunchKernelEx(&config, by_config));
    std::thread([] {
        for (int i = 0; i < 5; i++)
            on_thread<<<1, 1, 0, cudaStreamPerThread>>>();
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    }).join();
    CHECK(cudaDeviceSynchronize());

    replay_graph(streams[0], streams[1]);
    CHECK(cudaFree(values));
    std::printf("%g\n", pageable[0]);
}
