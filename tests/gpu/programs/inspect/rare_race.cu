// Usage: rare_race [fixed]
// Warp 0 fills a table that the other warps read, with no barrier in between. They have enough to
// do first that warp 0 wins the race, unless something holds it up.
#include "checked.cuh"

constexpr int THREADS = 128, BLOCKS = 16, ROUNDS = 2000;

__host__ __device__ unsigned scramble(unsigned value)
{
    for (int i = 0; i < ROUNDS; i++)
        value = (value ^ value >> 13) * 2654435761U + 1;
    return value;
}

__global__ void lookup(unsigned *out, bool is_fixed)
{
    __shared__ volatile unsigned table[32], inputs[THREADS], results[THREADS];
    unsigned thread = threadIdx.x, key = 0;
    inputs[thread] = thread;
    table[thread % 32] = 0;
    __syncthreads();
    unsigned input = inputs[THREADS - 1 - thread];
    __syncthreads();
    if (thread < 32)
        table[thread] = thread * thread + 1; // line: fill
    else
        key = scramble(input);
    if (is_fixed)
        __syncthreads();
    results[thread] = thread < 32 ? 0 : table[key % 32]; // line: look up
    __syncthreads();
    out[blockIdx.x * THREADS + thread] = results[thread ^ 1];
}

int main(int argc, char **)
{
    std::vector<unsigned> expected(BLOCKS * THREADS);
    unsigned *out = to_device(expected);
    for (size_t i = 0; i < expected.size(); i++) {
        unsigned thread = (i % THREADS) ^ 1, key = scramble(THREADS - 1 - thread) % 32;
        expected[i] = thread < 32 ? 0 : key * key + 1;
    }
    lookup<<<BLOCKS, THREADS>>>(out, argc > 1);
    return verdict(from_device(out, expected.size()) == expected);
}
