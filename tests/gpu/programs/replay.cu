// Replays a graph of 1000 kernels as often as the argument says, and waits only at the end.
// Prints its own peak memory and its parent's, which is the recorder's, in KB.
#include "spin.cuh"

#include <fstream>
#include <string>
#include <unistd.h>

extern "C" __global__ void replayed()
{
}

static long peak_kb(pid_t pid)
{
    std::ifstream status("/proc/" + std::to_string(pid) + "/status");
    for (std::string line; std::getline(status, line);)
        if (!line.rfind("VmHWM:", 0))
            return std::stol(line.substr(6));
    return -1;
}

int main(int, char **argv)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 1000; i++)
        replayed<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&replay, graph));
    for (long i = std::atol(argv[1]); i > 0; i--)
        CHECK(cudaGraphLaunch(replay, stream));
    CHECK(cudaStreamSynchronize(stream));
    std::printf("%ld %ld\n", peak_kb(getpid()), peak_kb(getppid()));
}
