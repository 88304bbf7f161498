// Kernels that race in shared memory, each with a fixed twin, and kernels that synchronise in ways
// that --races does not model. Usage: races racy|fixed|unmodelled [KERNEL]

#include <cooperative_groups.h>
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <cuda/barrier>

// Macros, so that each instruction has the line of its use.
// clang-format off
#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define PTX(text, ...) asm volatile(text :: __VA_ARGS__ : "memory")
#define BAR_SYNC(id, threads) PTX("bar.sync %0, %1;", "r"(id), "n"(threads))
#define BAR_ARRIVE(id, threads) PTX("bar.arrive %0, %1;", "r"(id), "n"(threads))
#define COPY(to, from) PTX("cp.async.ca.shared.global [%0], [%1], 4;", SHARED(to), "l"(from))
#define COMMIT() PTX("cp.async.commit_group;")
#define WAIT_GROUP(pending) PTX("cp.async.wait_group %0;", "n"(pending))
#define INIT(barrier, count) PTX("mbarrier.init.shared.b64 [%0], %1;", SHARED(barrier), "r"(count))
#define ARRIVE(barrier) PTX("mbarrier.arrive.shared.b64 _, [%0];", SHARED(barrier))
#define EXPECT(barrier, bytes) \
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", SHARED(barrier), "n"(bytes))
#define BULK_COPY(to, from, bytes, barrier) \
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];", \
        SHARED(to), "l"(from), "n"(bytes), SHARED(barrier))
#define LOAD_MATRICES(a, b, row) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" \
                 : "=r"(a), "=r"(b) : SHARED(row) : "memory")
// clang-format on

#pragma nv_diag_suppress static_var_with_dynamic_init

constexpr int THREADS = 128, BLOCKS = 2, ROUNDS = 4, WORDS = 4096;
constexpr long long PATIENCE_CYCLES = 4000000000;

__device__ void wait_parity(uint64_t *barrier, int parity)
{
    unsigned done = 0;
    for (long long start = clock64(); !done && clock64() - start < PATIENCE_CYCLES;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : SHARED(barrier), "r"(parity)
                     : "memory");
}

template <bool fixed> __global__ void reverse(const int *in, int *out)
{
    __shared__ int data[THREADS];
    int t = threadIdx.x;
    data[t] = in[t]; // line: reverse write
    if (fixed)
        __syncthreads();
    out[t] = data[THREADS - 1 - t]; // line: reverse read
}

// The upper warps leave early, and later barriers go on without them.
template <bool fixed> __global__ void reduce(const int *in, int *out)
{
    __shared__ int sums[THREADS];
    int t = threadIdx.x;
    sums[t] = in[t];
    __syncthreads();
    for (int half = THREADS / 2; half >= 16; half /= 2) {
        if (t >= half)
            return;
        int other = sums[t + half]; // line: reduce read
        sums[t] += other;           // line: reduce write
        if (fixed)
            __syncthreads();
    }
    out[t] = sums[t];
}

template <bool fixed> __global__ void reuse_tile(const int *in, int *out)
{
    __shared__ int tile[THREADS];
    int t = threadIdx.x, sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        tile[t] = in[round * THREADS + t]; // line: reuse_tile write
        __syncthreads();
        sum += tile[(t + 32) % THREADS]; // line: reuse_tile read
        if (fixed)
            sum += __syncthreads_count(sum & 1);
    }
    out[t] = sum;
}

template <bool fixed> __global__ void histogram(const int *in, int *out)
{
    __shared__ int bins[32];
    int t = threadIdx.x;
    if (t < 32)
        bins[t] = 0; // line: histogram write
    if (fixed)
        __syncthreads();
    atomicAdd(&bins[in[t] % 32], 1); // line: histogram atomic
    __syncthreads();
    out[t] = bins[t % 32];
}

// The atomic is a loop of compare-and-swap that starts with a plain load.
template <bool fixed> __global__ void float_sum(const int *in, int *out)
{
    __shared__ float sums[32];
    int t = threadIdx.x;
    if (t < 32)
        sums[t] = 0;
    __syncthreads();
    atomicAdd(&sums[t % 32], (float)in[t]); // line: float_sum atomic
    if (fixed)
        __syncthreads();
    out[t] = (int)sums[(t + 1) % 32]; // line: float_sum read
}

// In the twin, warps write neighbouring bytes of the same words.
template <bool fixed> __global__ void bytes(const int *in, int *out)
{
    __shared__ unsigned char data[THREADS];
    int t = threadIdx.x, warp = t / 32;
    data[t % 32 * 4 + (fixed ? warp : warp / 2)] = in[t]; // line: bytes write
    __syncthreads();
    out[t] = data[t];
}

template <bool fixed> __global__ void load_matrix(const int *in, int *out)
{
    __shared__ __align__(16) int data[THREADS];
    int t = threadIdx.x, a, b;
    data[t] = in[t]; // line: load_matrix write
    if (fixed)
        __syncthreads();
    // Two matrices take their rows from 16 lanes. The other lanes' addresses mean nothing.
    LOAD_MATRICES(a, b, &data[t % 32 * 4]); // line: load_matrix read
    if (t >= 64)
        data[t] = a;
    __syncthreads();
    out[t] = b + data[t];
}

template <bool fixed> __global__ void early_arrive(const int *in, int *out)
{
    __shared__ int data[64];
    int t = threadIdx.x;
    if (t < 64) {
        if (!fixed)
            BAR_ARRIVE(1, THREADS);
        data[t] = in[t]; // line: early_arrive write
        if (fixed)
            BAR_ARRIVE(1, THREADS);
    } else {
        BAR_SYNC(1, THREADS);
        out[t] = data[t - 64]; // line: early_arrive read
    }
}

// Warp 0 fills a slot for the others in each round, with a barrier for each direction.
template <bool fixed> __global__ void ping_pong(const int *in, int *out)
{
    __shared__ int slot[32];
    int t = threadIdx.x, sum = 0;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        if (t < 32) {
            slot[t] = in[round * 32 + t]; // line: ping_pong write
            BAR_ARRIVE(1, THREADS);
            BAR_SYNC(2, THREADS);
        } else {
            BAR_SYNC(1, THREADS);
            if (!fixed)
                BAR_ARRIVE(2, THREADS);
            sum += slot[t % 32]; // line: ping_pong read
            if (fixed)
                BAR_ARRIVE(2, THREADS);
        }
    }
    out[t] = sum;
}

// Each pair of warps has a barrier of its own.
template <bool fixed> __global__ void wrong_pair(const int *in, int *out)
{
    __shared__ int data[THREADS];
    int t = threadIdx.x;
    data[t] = in[t]; // line: wrong_pair write
    BAR_SYNC(1 + t / 64, 64);
    out[t] = data[t ^ (fixed ? 32 : 64)]; // line: wrong_pair read
}

template <bool fixed> __global__ void copy_no_wait(const int *in, int *out)
{
    __shared__ int data[THREADS];
    int t = threadIdx.x;
    COPY(&data[t], &in[t]); // line: copy_no_wait copy
    COMMIT();
    if (fixed)
        WAIT_GROUP(0);
    __syncthreads();
    out[t] = data[t ^ 32]; // line: copy_no_wait read
    WAIT_GROUP(0);
}

template <bool fixed> __global__ void copy_no_barrier(const int *in, int *out)
{
    __shared__ int data[THREADS];
    int t = threadIdx.x;
    COPY(&data[t], &in[t]); // line: copy_no_barrier copy
    PTX("cp.async.wait_all;");
    if (fixed)
        __syncthreads();
    out[t] = data[t ^ 32]; // line: copy_no_barrier read
}

template <bool fixed> __global__ void copy_stages(const int *in, int *out)
{
    __shared__ int stages[2][THREADS];
    int t = threadIdx.x, sum = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        if (round < ROUNDS)
            COPY(&stages[round % 2][t], &in[round * THREADS + t]); // line: copy_stages copy
        COMMIT();
        WAIT_GROUP(fixed ? 1 : 2);
        __syncthreads();
        if (round > 0)
            sum += stages[(round - 1) % 2][t ^ 32]; // line: copy_stages read
        __syncthreads();
    }
    WAIT_GROUP(0);
    out[t] = sum;
}

template <bool fixed> __global__ void late_store(const int *in, int *out)
{
    __shared__ int data[THREADS];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    int t = threadIdx.x;
    if (t == 0)
        init(&barrier, THREADS);
    __syncthreads();
    cuda::barrier<cuda::thread_scope_block>::arrival_token token;
    if (!fixed)
        token = barrier.arrive();
    data[t] = in[t]; // line: late_store write
    if (fixed)
        token = barrier.arrive();
    barrier.wait(std::move(token));
    out[t] = data[t ^ 32]; // line: late_store read
}

// Warp 0 fills a slot for the others, who give it back too soon.
template <bool fixed> __global__ void early_release(const int *in, int *out)
{
    __shared__ int slots[2][32];
    __shared__ uint64_t full[2], empty[2];
    int t = threadIdx.x, sum = 0;
    if (t < 2) {
        INIT(&full[t], 32);
        INIT(&empty[t], THREADS - 32);
    }
    __syncthreads();
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int slot = round % 2, parity = round / 2 % 2;
        if (t < 32) {
            wait_parity(&empty[slot], parity ^ 1);
            slots[slot][t] = in[round * 32 + t]; // line: early_release write
            ARRIVE(&full[slot]);
        } else {
            wait_parity(&full[slot], parity);
            if (!fixed)
                ARRIVE(&empty[slot]);
            sum += slots[slot][t % 32]; // line: early_release read
            if (fixed)
                ARRIVE(&empty[slot]);
        }
    }
    out[t] = sum;
}

// Waiting for the parity of the phase before the first returns at once.
template <bool fixed> __global__ void wrong_parity(const int *in, int *out)
{
    __shared__ int data[32];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    if (t == 0)
        INIT(&full, 32);
    __syncthreads();
    if (t >= 32)
        wait_parity(&full, fixed ? 0 : 1);
    if (!fixed)
        __syncthreads(); // Or a late waiter would never return.
    if (t < 32) {
        data[t] = in[t]; // line: wrong_parity write
        ARRIVE(&full);
    } else {
        out[t] = data[t % 32]; // line: wrong_parity read
    }
}

template <bool fixed> __global__ void copy_arrive(const int *in, int *out)
{
    __shared__ int data[THREADS];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    if (t == 0)
        INIT(&full, THREADS);
    __syncthreads();
    COPY(&data[t], &in[t]); // line: copy_arrive copy
    if (fixed)
        PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", SHARED(&full));
    ARRIVE(&full);
    wait_parity(&full, 0);
    out[t] = data[t ^ 32]; // line: copy_arrive read
    PTX("cp.async.wait_all;");
}

template <bool fixed> __global__ void copy_arrive_noinc(const int *in, int *out)
{
    __shared__ int data[THREADS];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    if (t == 0)
        INIT(&full, THREADS);
    __syncthreads();
    if (fixed)
        COPY(&data[t], &in[t]);
    PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", SHARED(&full));
    if (!fixed)
        COPY(&data[t], &in[t]); // line: copy_arrive_noinc copy
    wait_parity(&full, 0);
    out[t] = data[t ^ 32]; // line: copy_arrive_noinc read
    PTX("cp.async.wait_all;");
}

template <bool fixed> __global__ void bulk_copy(const int *in, int *out)
{
    __shared__ __align__(16) int data[THREADS];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    if (t == 0) {
        INIT(&full, 1);
        PTX("fence.proxy.async.shared::cta;");
        EXPECT(&full, sizeof data);
        BULK_COPY(data, in, sizeof data, &full); // line: bulk_copy copy
    }
    __syncthreads();
    if (fixed)
        wait_parity(&full, 0);
    out[t] = data[t]; // line: bulk_copy read
    wait_parity(&full, 0);
}

// The rest are for "unmodelled", and have no race.

__global__ void atomic_flag(const int *in, int *out)
{
    __shared__ int data[32], ready;
    int t = threadIdx.x;
    if (t == 0)
        ready = 0;
    __syncthreads();
    if (t < 32) {
        data[t] = in[t];
        __threadfence_block();
        atomicAdd(&ready, 1);
    } else {
        for (long long start = clock64(); atomicOr(&ready, 0) < 32;)
            if (clock64() - start > PATIENCE_CYCLES)
                return;
        __threadfence_block();
        out[t] = data[t % 32];
    }
}

__global__ void volatile_flag(const int *in, int *out)
{
    __shared__ int data[32];
    __shared__ volatile int ready;
    int t = threadIdx.x;
    if (t == 0)
        ready = 0;
    __syncthreads();
    if (t < 32) {
        data[t] = in[t];
        __threadfence_block();
        __syncwarp();
        ready = 1;
    } else {
        for (long long start = clock64(); !ready;)
            if (clock64() - start > PATIENCE_CYCLES)
                return;
        __threadfence_block();
        out[t] = data[t % 32];
    }
}

__global__ void __cluster_dims__(BLOCKS) cluster(const int *in, int *out)
{
    __shared__ int data[THREADS];
    auto group = cooperative_groups::this_cluster();
    int t = threadIdx.x;
    data[t] = in[t];
    group.sync();
    out[t] = data[t ^ 32] + group.map_shared_rank(data, group.block_rank() ^ 1)[t];
    group.sync();
}

__device__ CUtensorMap tensor;

__global__ void tensor_copy(const int *, int *out)
{
    __shared__ __align__(128) int data[THREADS];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    if (t == 0) {
        INIT(&full, 1);
        PTX("fence.proxy.async.shared::cta;");
        EXPECT(&full, sizeof data);
        PTX("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
            " [%0], [%1, {0}], [%2];",
            SHARED(data), "l"(&tensor), SHARED(&full));
    }
    __syncthreads();
    wait_parity(&full, 0);
    out[t] = data[t];
}

static void describe_tensor(int *in)
{
    decltype(cuTensorMapEncodeTiled) *encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, 0);
    CUtensorMap map;
    cuuint64_t size = WORDS, stride = 0;
    cuuint32_t box = THREADS, step = 1;
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1, in, &size, &stride, &box, &step, {}, {}, {}, {});
    cudaMemcpyToSymbol(tensor, &map, sizeof map);
}

#define TWINS(name)                                                                                \
    { "racy", #name, name<false> },                                                                \
    {                                                                                              \
        "fixed", #name, name<true>                                                                 \
    }
#define UNMODELLED(name)                                                                           \
    {                                                                                              \
        "unmodelled", #name, name                                                                  \
    }

static const struct {
    const char *group, *name;
    void (*function)(const int *, int *);
} kernels[] = {
    TWINS(reverse),      TWINS(reduce),           TWINS(reuse_tile),
    TWINS(histogram),    TWINS(float_sum),        TWINS(bytes),
    TWINS(load_matrix),  TWINS(early_arrive),     TWINS(ping_pong),
    TWINS(wrong_pair),   TWINS(copy_no_wait),     TWINS(copy_no_barrier),
    TWINS(copy_stages),  TWINS(late_store),       TWINS(early_release),
    TWINS(wrong_parity), TWINS(copy_arrive),      TWINS(copy_arrive_noinc),
    TWINS(bulk_copy),    UNMODELLED(atomic_flag), UNMODELLED(volatile_flag),
    UNMODELLED(cluster), UNMODELLED(tensor_copy),
};

int main(int argc, char **argv)
{
    static int words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = i;
    int *in, *out;
    cudaMalloc(&in, sizeof words);
    cudaMalloc(&out, sizeof words);
    cudaMemcpy(in, words, sizeof words, cudaMemcpyHostToDevice);
    describe_tensor(in);
    for (const auto &kernel : kernels) {
        if (argc < 2 || strcmp(argv[1], kernel.group) || (argc > 2 && strcmp(argv[2], kernel.name)))
            continue;
        cudaMemset(out, 0, sizeof words);
        kernel.function<<<BLOCKS, THREADS>>>(in, out);
        cudaError_t error = cudaMemcpy(words, out, sizeof words, cudaMemcpyDeviceToHost);
        if (error) {
            fprintf(stderr, "%s: %s\n", kernel.name, cudaGetErrorString(error));
            return 1;
        }
        long sum = 0;
        for (int i = 0; i < THREADS; i++)
            sum += (long)words[i] * (i + 1);
        printf("%s %ld\n", kernel.name, sum);
    }
}
