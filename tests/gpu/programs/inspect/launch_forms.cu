// Usage: launch_forms CASE
// Launches kernels in the less usual ways. A block is one warp, and within a case the numbers of
// blocks are different powers of two, so that a count of warps tells which launches it covers.
#include "checked.cuh"

#include <chrono>
#include <cstring>
#include <thread>

__device__ unsigned total;

extern "C" __global__ void first(unsigned amount)
{
    atomicAdd(&total, amount);
}

extern "C" __global__ void second(unsigned amount)
{
    atomicAdd(&total, 1000 * amount);
}

extern "C" __device__ __noinline__ void callee(unsigned amount)
{
    atomicAdd(&total, amount); // line: callee
}

extern "C" __global__ void caller(unsigned amount)
{
    callee(amount);
}

extern "C" __global__ void faulty(unsigned *nowhere)
{
    *nowhere = 1;
}

extern "C" __global__ void busy(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

cudaStream_t stream;

bool total_is(unsigned expected_per_lane)
{
    unsigned value;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpyFromSymbol(&value, total, sizeof(value)));
    return value == 32 * expected_per_lane;
}

template <typename Launch> cudaGraph_t capture(Launch launch)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

bool mixed()
{
    first<<<1, 32, 0, stream>>>(1);
    cudaGraph_t graph = capture([] { first<<<2, 32, 0, stream>>>(1); });
    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaGraphLaunch(executable, stream));
    first<<<8, 32, 0, stream>>>(1);
    unsigned amount = 1;
    void *arguments[] = { &amount };
    CHECK(cudaLaunchCooperativeKernel((void *)first, 16, 32, arguments, 0, stream));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphExecDestroy(executable));
    return total_is(1 + 2 + 8 + 16 + 2);
}

bool updated()
{
    cudaGraph_t graph = capture([] { first<<<1, 32, 0, stream>>>(1); });
    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphLaunch(executable, stream));
    cudaGraphExecUpdateResultInfo result;
    CHECK(
        cudaGraphExecUpdate(executable, capture([] { first<<<2, 32, 0, stream>>>(3); }), &result));
    CHECK(cudaGraphLaunch(executable, stream));

    cudaGraphNode_t node;
    size_t count = 1;
    CHECK(cudaGraphGetNodes(graph, &node, &count));
    unsigned amount = 5;
    void *arguments[] = { &amount };
    cudaKernelNodeParams params = { (void *)second, 4, 32, 0, arguments, nullptr };
    CHECK(cudaGraphExecKernelNodeSetParams(executable, node, &params));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphNodeSetEnabled(executable, node, false));
    CHECK(cudaGraphLaunch(executable, stream));
    return total_is(1 + 2 * 3 + 4 * 5000);
}

bool nested()
{
    cudaGraph_t graph = capture([] { first<<<1, 32, 0, stream>>>(1); });
    cudaGraphNode_t node;
    CHECK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0,
                                     capture([] { second<<<2, 32, 0, stream>>>(1); })));
    CHECK(cudaGraphLaunch(instantiate(graph), stream));
    return total_is(1 + 2000);
}

bool amid_capture()
{
    cudaStream_t other;
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    first<<<1, 32, 0, other>>>(1);
    cudaGraph_t graph = capture([=] {
        first<<<2, 32, 0, other>>>(1);
        first<<<4, 32, 0, stream>>>(1);
    });
    CHECK(cudaGraphLaunch(instantiate(graph), stream));
    return total_is(1 + 2 + 4);
}

bool beside_capture()
{
    CHECK(cudaGraphLaunch(instantiate(capture([] { first<<<1, 32, 0, stream>>>(1); })), stream));
    std::thread other;
    cudaGraph_t graph = capture([&] {
        other = std::thread([] { second<<<2, 32, 0, cudaStreamPerThread>>>(1); });
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        first<<<4, 32, 0, stream>>>(1);
    });
    other.join();
    CHECK(cudaGraphLaunch(instantiate(graph), stream));
    return total_is(1 + 2000 + 4);
}

bool launched_before_instantiation()
{
    cudaGraph_t graph = capture([] { first<<<1, 32, 0, stream>>>(1); });
    first<<<2, 32, 0, stream>>>(1);
    CHECK(cudaGraphLaunch(instantiate(graph), stream));
    return total_is(1 + 2);
}

bool threads()
{
    auto launch = [](void (*kernel)(unsigned), int blocks) {
        for (int i = 0; i < 20; i++)
            kernel<<<blocks, 32, 0, cudaStreamPerThread>>>(1);
    };
    std::thread all[] = { std::thread(launch, first, 1), std::thread(launch, first, 1),
                          std::thread(launch, second, 2) };
    for (std::thread &thread : all)
        thread.join();
    return total_is(40 + 40000);
}

bool reset()
{
    first<<<1, 32>>>(1);
    CHECK(cudaDeviceReset());
    first<<<2, 32>>>(1);
    return total_is(2);
}

bool calls()
{
    caller<<<4, 32>>>(1);
    return total_is(4);
}

bool fails()
{
    first<<<1, 2048>>>(1);
    bool is_refused = cudaGetLastError() != cudaSuccess;
    first<<<2, 32>>>(1);
    faulty<<<4, 32>>>(nullptr);
    return is_refused && cudaDeviceSynchronize() == cudaErrorIllegalAddress;
}

bool lasts()
{
    busy<<<1024, 32>>>(2000000000);
    return total_is(0);
}

int main(int argc, char **argv)
{
    struct {
        const char *name;
        bool (*run)();
    } cases[] = { { "mixed", mixed },
                  { "updated", updated },
                  { "nested", nested },
                  { "amid_capture", amid_capture },
                  { "threads", threads },
                  { "reset", reset },
                  { "calls", calls },
                  { "fails", fails },
                  { "lasts", lasts },
                  { "beside_capture", beside_capture },
                  { "before_instantiation", launched_before_instantiation } };
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (auto [name, run] : cases)
        if (argc > 1 && !strcmp(argv[1], name))
            return verdict(run());
    return 2;
}
