// Captures three kernels, each in other ranges, and replays the graph 100 times: half of them from
// a clone. Prints how many kernels ran.
#include "spin.cuh"

#include <nvtx3/nvtx3.hpp>

#define KERNEL(name)                                                                               \
    extern "C" __global__ void name(int *count)                                                    \
    {                                                                                              \
        ++*count;                                                                                  \
    }

KERNEL(first)
KERNEL(second)
KERNEL(third)

static cudaGraph_t capture(cudaStream_t stream, int *count)
{
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    {
        nvtx3::scoped_range model("model");
        first<<<1, 1, 0, stream>>>(count);
        nvtx3::scoped_range layer("layer");
        second<<<1, 1, 0, stream>>>(count);
    }
    third<<<1, 1, 0, stream>>>(count);
    cudaGraph_t graph;
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

int main()
{
    cudaStream_t stream;
    int *count, total;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&count, sizeof(total)));
    CHECK(cudaMemsetAsync(count, 0, sizeof(total), stream));
    cudaGraph_t graphs[2] = { capture(stream, count) };
    CHECK(cudaGraphClone(&graphs[1], graphs[0]));
    for (cudaGraph_t graph : graphs) {
        cudaGraphExec_t replay;
        CHECK(cudaGraphInstantiate(&replay, graph));
        CHECK(cudaGraphDestroy(graph));
        for (int i = 0; i < 50; i++) {
            nvtx3::scoped_range step("step");
            CHECK(cudaGraphLaunch(replay, stream));
        }
    }
    CHECK(cudaMemcpy(&total, count, sizeof(total), cudaMemcpyDeviceToHost));
    std::printf("%d\n", total);
}
