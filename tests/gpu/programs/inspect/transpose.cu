// Usage: transpose [SIDE [ROUNDS [stream|graph|replay]]]
// A round launches transpose_naive and then transpose_padded, each into a buffer of its own.
// "graph" captures all rounds in one graph, and "replay" captures one and launches it for each
// round, so that all rounds use the first's buffers. Prints "KERNEL INPUT OUTPUT" for each launch.
// SIDE is a multiple of 32. A block is 32 by 32 threads, and each moves one float.
#include "checked.cuh"

#include <cstring>

constexpr int TILE = 32;

// A column of the tile lies in one bank.
__global__ void transpose_naive(const float *in, float *out, int side)
{
    __shared__ float tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[y][x] = in[(top + y) * side + left + x];  // line: naive in
    __syncthreads();                               // line: naive barrier
    out[(left + y) * side + top + x] = tile[x][y]; // line: naive out
}

__global__ void transpose_padded(const float *in, float *out, int side)
{
    __shared__ float tile[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[y][x] = in[(top + y) * side + left + x];  // line: padded in
    __syncthreads();                               // line: padded barrier
    out[(left + y) * side + top + x] = tile[x][y]; // line: padded out
}

int main(int argc, char **argv)
{
    int side = argc > 1 ? atoi(argv[1]) : 256, rounds = argc > 2 ? atoi(argv[2]) : 1;
    bool replays = argc > 3 && !strcmp(argv[3], "replay");
    bool captures = replays || (argc > 3 && !strcmp(argv[3], "graph"));
    std::vector<float> values(side * side), expected(values.size());
    for (int i = 0; i < side * side; i++)
        expected[i % side * side + i / side] = values[i] = i;
    float *in = to_device(values);
    std::vector<float *> outs(replays ? 2 : 2 * rounds);
    for (float *&out : outs)
        out = to_device(std::vector<float>(values.size()));

    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    if (captures)
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    dim3 grid(side / TILE, side / TILE), block(TILE, TILE);
    for (size_t i = 0; i < outs.size(); i += 2) {
        transpose_naive<<<grid, block, 0, stream>>>(in, outs[i], side);
        transpose_padded<<<grid, block, 0, stream>>>(in, outs[i + 1], side);
    }
    if (captures) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&executable, graph, 0));
        for (int i = 0; i < (replays ? rounds : 1); i++)
            CHECK(cudaGraphLaunch(executable, stream));
    }

    for (int i = 0; i < 2 * rounds; i++)
        printf("transpose_%s %p %p\n", i % 2 ? "padded" : "naive", in, outs[i % outs.size()]);
    bool is_right = true;
    for (float *out : outs)
        is_right &= from_device(out, values.size()) == expected;
    return verdict(is_right);
}
