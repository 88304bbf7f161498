// Usage: scenes SCENE
// What a tool that patches kernels could get wrong. Each scene is a function below. A kernel that
// waits gives up after 10 s, and the scene is then wrong.
#include "checked.cuh"

#include <cstdint>
#include <cstring>
#include <thread>
#include <unistd.h>

__global__ void fill(int *out, int rounds)
{
    for (int i = 0; i < rounds; i++)
        ((volatile int *)out)[blockIdx.x * blockDim.x + threadIdx.x] = i + 1; // line: fill
}

static bool fills(int blocks, int rounds, cudaStream_t stream = 0, int launches = 1)
{
    int *out = to_device(std::vector<int>(blocks * 32));
    for (int i = 0; i < launches; i++)
        fill<<<blocks, 32, 0, stream>>>(out, rounds);
    return from_device(out, blocks * 32) == std::vector<int>(blocks * 32, rounds);
}

__device__ __noinline__ int twice(const int *value)
{
    return 2 * *(const volatile int *)value; // line: callee
}

__global__ void assorted(const int *in, int *out, double2 *wide, char *narrow)
{
    int lane = threadIdx.x % 32;
    int value = __shfl_xor_sync(~0u, in[lane * lane % 37], 1); // line: shuffle
    if (lane % 3 == 0)
        value = twice(in + lane);                    // line: call
    __syncthreads();                                 // line: barrier
    out[threadIdx.x] = value;                        // line: word
    wide[threadIdx.x] = { 1.0 * lane, -1.0 * lane }; // line: wide
    narrow[threadIdx.x] = lane;                      // line: narrow
    volatile int own[4];
    own[lane % 4] = 9;                              // line: local
    atomicExch(out + 64 + lane % 2, own[lane % 4]); // line: atomic
}

// Prints the addresses of its four buffers.
static bool kinds()
{
    std::vector<int> values(64), expected(64);
    for (int i = 0; i < 64; i++) {
        int lane = i % 32;
        values[i] = i;
        expected[i] = lane % 3 ? (lane ^ 1) * (lane ^ 1) % 37 : 2 * lane;
    }
    int *in = to_device(values), *out = to_device(std::vector<int>(66));
    double2 *wide = to_device(std::vector<double2>(64));
    char *narrow = to_device(std::vector<char>(64));
    printf("%p %p %p %p\n", in, out, wide, narrow);
    assorted<<<1, 64>>>(in, out, wide, narrow);
    return from_device(out, 64) == expected;
}

// A block of one warp copies 256 bytes around: in, to a second tile, out, and onto the output.
__global__ void copy_around(const int *in, int *out)
{
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) int tiles[2][128];
    __shared__ uint64_t mbarrier;
    uint32_t first = __cvta_generic_to_shared(tiles[0]), second = first + 512, lane = threadIdx.x;
    uint32_t barrier = __cvta_generic_to_shared(&mbarrier);
    if (!lane) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;"
                     "fence.proxy.async;"
                     "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;"
                     "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                     "    [%1], [%2], 256, [%0];"
                     "{ .reg .pred done; again:"
                     "  mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again; }"
                     :
                     : "r"(barrier), "r"(first), "l"(in)
                     : "memory");
    }
    __syncthreads();
    asm volatile("{ .reg .b32 low, high;"
                 "  ldmatrix.sync.aligned.m8n8.x2.shared.b16 {low, high}, [%0];"
                 "  stmatrix.sync.aligned.m8n8.x2.shared.b16 [%1], {low, high}; }"
                 "fence.proxy.async;"
                 :
                 : "r"(first + 16 * lane), "r"(second + 16 * lane)
                 : "memory");
    __syncthreads();
    if (!lane) {
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                     "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], [%2], 128;"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                     :
                     : "l"(out), "r"(second), "r"(first)
                     : "memory");
    }
#endif
}

// Needs an H100 or later. Prints the addresses of its two buffers.
static bool copies()
{
    std::vector<int> values(64), expected(64);
    for (int i = 0; i < 64; i++)
        expected[i] = (values[i] = i) * (i < 32 ? 2 : 1);
    int *in = to_device(values), *out = to_device(std::vector<int>(64));
    printf("%p %p\n", in, out);
    copy_around<<<1, 32>>>(in, out);
    return from_device(out, 64) == expected;
}

// One block fills its ring many times over while the host is inside cudaFree().
static bool freeing()
{
    int *out = to_device(std::vector<int>(32)), *other = to_device(std::vector<int>(1 << 20));
    fill<<<1, 32>>>(out, 100000);
    CHECK(cudaFree(other));
    return from_device(out, 32) == std::vector<int>(32, 100000);
}

// It either sets the flag or waits for it. As one kernel, neither use has to load the other.
__global__ void meet(volatile int *flag, bool sets, int *has_met)
{
    if (sets)
        *flag = 1;
    for (long long start = clock64(); !*flag && clock64() - start < 15'000'000'000;)
        __nanosleep(100000);
    *has_met &= *flag;
}

static bool meeting(bool with_host)
{
    int *flag, *has_met = to_device(std::vector<int>{ 1 });
    CHECK(cudaMallocHost(&flag, sizeof(*flag)));
    *flag = 0;
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    meet<<<1, 1, 0, streams[0]>>>(flag, false, has_met);
    usleep(20000);
    if (with_host)
        *flag = 1;
    else
        meet<<<1, 1, 0, streams[1]>>>(flag, true, has_met);
    return from_device(has_met, 1)[0];
}

static bool threads()
{
    bool is_right[4];
    std::vector<std::thread> workers;
    for (bool &result : is_right)
        workers.emplace_back([&result] { result = fills(3, 5, cudaStreamPerThread, 50); });
    for (std::thread &worker : workers)
        worker.join();
    return is_right[0] && is_right[1] && is_right[2] && is_right[3];
}

// The first context goes with its kernel still queued.
static bool contexts()
{
    fill<<<3, 32>>>(to_device(std::vector<int>(96)), 5);
    CHECK(cudaDeviceReset());
    return fills(3, 5);
}

// The collector reads the first launch's counts in the middle of a capture.
static bool capture()
{
    int *out = to_device(std::vector<int>(96));
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreate(&stream));
    fill<<<3, 32, 0, stream>>>(out, 5);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    usleep(100000);
    fill<<<3, 32, 0, stream>>>(out, 5);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, stream));
    return from_device(out, 96) == std::vector<int>(96, 5);
}

// Six nodes: 1, then 2 to 4 side by side, a child graph of 5, and 6. Each has that many blocks and
// rounds. The graph runs on two streams, and then a second graph with only a 7.
static bool branches()
{
    int *outs[8];
    cudaGraph_t graph, child, second;
    cudaGraphNode_t nodes[8];
    for (cudaGraph_t *each : { &graph, &child, &second })
        CHECK(cudaGraphCreate(each, 0));
    auto add = [&](cudaGraph_t to, int size, int first_before, int count_before) {
        outs[size] = to_device(std::vector<int>(32 * size));
        void *args[] = { &outs[size], &size };
        cudaKernelNodeParams node = { (void *)fill, dim3(size), dim3(32), 0, args };
        CHECK(cudaGraphAddKernelNode(&nodes[size], to, nodes + first_before, count_before, &node));
    };
    add(graph, 1, 0, 0);
    for (int size = 2; size <= 4; size++)
        add(graph, size, 1, 1);
    add(child, 5, 0, 0);
    CHECK(cudaGraphAddChildGraphNode(&nodes[5], graph, nodes + 2, 3, child));
    add(graph, 6, 5, 1);
    add(second, 7, 0, 0);

    cudaGraphExec_t executables[2];
    cudaStream_t streams[2];
    for (int i = 0; i < 2; i++) {
        CHECK(cudaGraphInstantiate(&executables[i], i ? second : graph, 0));
        CHECK(cudaStreamCreate(&streams[i]));
    }
    CHECK(cudaGraphLaunch(executables[0], streams[0]));
    CHECK(cudaGraphLaunch(executables[0], streams[1]));
    CHECK(cudaGraphLaunch(executables[1], streams[0]));
    bool is_right = true;
    for (int size = 1; size <= 7; size++)
        is_right &= from_device(outs[size], 32 * size) == std::vector<int>(32 * size, size);
    return is_right;
}

// One instruction reaches global, shared and local memory, each from a third of the lanes.
__global__ void reach_anywhere(int *out)
{
    __shared__ int shared[32];
    int own = 0, lane = threadIdx.x;
    int *volatile places[] = { out + lane, shared + lane, &own };
    volatile int *place = places[lane % 3];
    *place = lane;      // line: generic store
    int value = *place; // line: generic load
    out[32 + lane] = value;
}

static bool generic()
{
    int *out = to_device(std::vector<int>(64));
    reach_anywhere<<<1, 32>>>(out);
    std::vector<int> values = from_device(out, 64);
    for (int lane = 0; lane < 32; lane++)
        if (values[32 + lane] != lane)
            return false;
    return true;
}

static bool unwaited()
{
    fill<<<3, 32>>>(to_device(std::vector<int>(96)), 5);
    return true;
}

static bool sudden_exit()
{
    verdict(fills(3, 5));
    fflush(stdout);
    _exit(0);
}

static bool fault()
{
    fill<<<1, 32>>>((int *)0x1000, 1);
    return cudaDeviceSynchronize() == cudaErrorIllegalAddress;
}

static bool fatal_fault()
{
    verdict(fault());
    fflush(stdout);
    _exit(0);
}

// Modules of which each has a function to call come and go, while another thread launches.
static bool loading()
{
    const char *code = ".version 7.0\n.target sm_75\n.address_size 64\n"
                       ".visible .func callee() { ret; }\n"
                       ".visible .entry caller() { call.uni callee; ret; }\n";
    // Only a debug build keeps the function apart.
    cudaJitOption debug = cudaJitGenerateDebugInfo;
    void *on = (void *)1;
    bool is_right;
    CHECK(cudaFree(nullptr));
    std::thread launcher([&] { is_right = fills(3, 5, cudaStreamPerThread, 2000); });
    for (int i = 0; i < 40; i++) {
        cudaLibrary_t library;
        cudaKernel_t kernel;
        cudaFuncAttributes attributes;
        CHECK(cudaLibraryLoadData(&library, code, &debug, &on, 1, nullptr, nullptr, 0));
        CHECK(cudaLibraryGetKernel(&kernel, library, "caller"));
        CHECK(cudaFuncGetAttributes(&attributes, (const void *)kernel));
        CHECK(cudaLibraryUnload(library));
    }
    launcher.join();
    return is_right;
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        bool (*play)();
    } scenes[] = {
        { "kinds", kinds },
        { "copies", copies },
        { "freeing", freeing },
        { "host", [] { return meeting(true); } },
        { "streams", [] { return meeting(false); } },
        { "threads", threads },
        { "contexts", contexts },
        { "capture", capture },
        { "branches", branches },
        { "generic", generic },
        { "unwaited", unwaited },
        { "sudden_exit", sudden_exit },
        { "fault", fault },
        { "fatal_fault", fatal_fault },
        { "lasting_fault", [] { return fault() && !sleep(3); } },
        { "loading", loading },
        { "flood", [] { return fills(1024, 2000); } },
    };
    for (auto &scene : scenes)
        if (argc == 2 && !strcmp(argv[1], scene.name))
            return verdict(scene.play());
    return 2;
}
