// Usage: hangs KERNEL [SECONDS [sync|copy|free|graph]]
// Every kernel gives up by itself after that long: 20 seconds unless told otherwise. "launched NS"
// on stdout is the wall clock just after the launch.
#include "checked.cuh"

#include <cstdint>
#include <cstring>
#include <ctime>

// Macros, so that their code has the line of their use.
#define NOW()                                                                                      \
    ({                                                                                             \
        uint64_t ns;                                                                               \
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));                                     \
        ns;                                                                                        \
    })
#define BAR(what, index, count) asm volatile("bar." #what " " #index ", " #count ";" ::: "memory")

// In each block, warp 0 waits for a flag, warps 1 and 2 wait for warp 0, and warp 3 leaves.
__global__ void spin(volatile int *flag, int *out, uint64_t ns)
{
    uint64_t end = NOW() + ns;
    if (threadIdx.x >= 96) // line: spin leaves
        return;
    if (threadIdx.x == 0)
        while (!*flag && NOW() < end) { // line: spin
        }
    __syncthreads(); // line: spin barrier
    out[threadIdx.x] = 1;
}

// Warps 0 and 1 wait at one barrier and warp 2 at another, each for more threads than come. Warp 3
// is only there to release them in the end.
__global__ void mismatched(volatile int *flag, int *out, uint64_t ns)
{
    uint64_t end = NOW() + ns;
    if (threadIdx.x < 64) {
        BAR(sync, 1, 96); // line: first barrier
    } else if (threadIdx.x < 96) {
        BAR(sync, 2, 64); // line: second barrier
    } else {
        while (!*flag && NOW() < end) { // line: rescuer
        }
        __syncwarp();
        BAR(arrive, 1, 96);
        BAR(arrive, 2, 64);
    }
    out[threadIdx.x] = 1;
}

// One block of a million never gets the lock.
__global__ void one_of_many(volatile int *flag, int *out, uint64_t ns)
{
    uint64_t end = NOW() + ns;
    if (blockIdx.x == 345 && blockIdx.y == 678 && threadIdx.x == 32)
        while (atomicCAS((int *)flag, 1, 2) != 1 && NOW() < end) { // line: lock
        }
    out[threadIdx.x] = 1;
}

__global__ void shared_flag(volatile int *, int *out, uint64_t ns)
{
    __shared__ volatile int ready;
    uint64_t end = NOW() + ns;
    ready = 0;
    __syncthreads();
    while (!ready && NOW() < end) { // line: shared spin
    }
    out[threadIdx.x] = 1;
}

// The barrier expects one arrival more than it gets.
__global__ void mbarrier(volatile int *, int *out, uint64_t ns)
{
#if __CUDA_ARCH__ >= 800
    __shared__ uint64_t barrier;
    uint32_t at = __cvta_generic_to_shared(&barrier), has_passed;
    uint64_t end = NOW() + ns, phase;
    if (!threadIdx.x)
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(at), "r"(blockDim.x + 1));
    __syncthreads();
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(phase) : "r"(at) : "memory");
#define TEST "{.reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
    do
        asm volatile(TEST : "=r"(has_passed) : "r"(at), "l"(phase) : "memory"); // line: mbarrier
    while (!has_passed && NOW() < end);
#endif
    out[threadIdx.x] = 1;
}

#if __CUDA_ARCH__ >= 900 || !defined(__CUDA_ARCH__)
#define IN_PAIRS __cluster_dims__(2)
#define CLUSTER_SYNC() asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")
#else
#define IN_PAIRS
#define CLUSTER_SYNC()
#endif

__global__ IN_PAIRS void cluster(volatile int *flag, int *out, uint64_t ns)
{
    uint64_t end = NOW() + ns;
    while (blockIdx.x && !*flag && NOW() < end) { // line: cluster spin
    }
    CLUSTER_SYNC(); // line: cluster barrier
    out[threadIdx.x] = 1;
}

// Healthy: warp 0 works slowly, while warp 1 polls for its result and the others wait.
__global__ void slow(volatile int *flag, int *out, uint64_t ns)
{
    uint64_t end = NOW() + ns;
    if (threadIdx.x == 0) {
        for (int step = 0; NOW() < end; step++) {
            ((volatile int *)out)[128] = step;
            for (uint64_t next = NOW() + 100000000; NOW() < next;) {
            }
        }
        *flag = 1;
    } else if (threadIdx.x == 32) {
        while (!*flag) {
        }
    }
    __syncthreads();
    out[threadIdx.x] = 1;
}

// Healthy: reads an array over and over, and writes nothing until the end.
__global__ void reader(volatile int *, int *out, uint64_t ns)
{
    int sum = 0;
    for (uint64_t end = NOW() + ns, i = 0; NOW() < end; i++)
        sum += ((volatile int *)out)[128 + (i * 32 + threadIdx.x) % 2048];
    out[threadIdx.x] = sum + 1;
}

// Nothing outside the registers tells whether this is healthy.
__global__ void quiet(volatile int *flag, int *out, uint64_t ns)
{
    uint64_t end = NOW() + ns + *flag;
    if (threadIdx.x < 32) {
        BAR(arrive, 1, 64); // line: arrival
        while (NOW() < end) {
        }
    } else if (threadIdx.x < 64) {
        BAR(sync, 1, 64);
    }
    __syncthreads(); // line: quiet barrier
    out[threadIdx.x] = 1;
}

// Healthy, unless the launch waits for the kernel: the host sets the flag afterwards.
__global__ void waits_for_host(volatile int *flag, int *out, uint64_t ns)
{
    for (uint64_t end = NOW() + ns; !*flag && NOW() < end;) {
    }
    out[threadIdx.x] = *flag;
}

int main(int argc, char **argv)
{
    int processors;
    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    const struct {
        const char *name;
        void (*kernel)(volatile int *, int *, uint64_t);
        dim3 grid;
    } kernels[] = {
        { "spin", spin, 2 },
        { "mismatched", mismatched, 1 },
        { "one_of_many", one_of_many, { 1000, 1000 } },
        { "shared_flag", shared_flag, 1 },
        { "everywhere", shared_flag, 4U * processors },
        { "mbarrier", mbarrier, 1 },
        { "cluster", cluster, 2 },
        { "slow", slow, 1 },
        { "reader", reader, 1 },
        { "quiet", quiet, 1 },
        { "waits_for_host", waits_for_host, 1 },
    };
    for (const auto &chosen : kernels) {
        if (argc < 2 || strcmp(argv[1], chosen.name))
            continue;
        bool has_host_flag = chosen.kernel == waits_for_host;
        int *flag = to_device(std::vector<int>(1)), *out = to_device(std::vector<int>(4096));
        if (has_host_flag) {
            CHECK(cudaMallocHost(&flag, sizeof(*flag)));
            *flag = 0;
        }
        const char *how = argc > 3 ? argv[3] : "sync";
        int *spare = to_device(std::vector<int>(1 << 20)), value;
        cudaStream_t stream;
        CHECK(cudaStreamCreate(&stream));
        if (!strcmp(how, "graph"))
            CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        uint64_t ns = (argc > 2 ? atof(argv[2]) : 20) * 1e9;
        chosen.kernel<<<chosen.grid, 128, 0, stream>>>(flag, out, ns);
        if (!strcmp(how, "graph")) {
            cudaGraph_t graph;
            cudaGraphExec_t runnable;
            CHECK(cudaStreamEndCapture(stream, &graph));
            CHECK(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
            CHECK(cudaGraphLaunch(runnable, stream));
        }
        timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        printf("launched %ld%09ld\n", now.tv_sec, now.tv_nsec);
        fflush(stdout);
        if (has_host_flag)
            *(volatile int *)flag = 1;
        if (!strcmp(how, "copy"))
            CHECK(cudaMemcpy(&value, out, sizeof(value), cudaMemcpyDeviceToHost));
        if (!strcmp(how, "free"))
            CHECK(cudaFree(spare));
        return verdict(from_device(out, 96) == std::vector<int>(96, 1));
    }
    fputs("no such kernel\n", stderr);
    return 2;
}
