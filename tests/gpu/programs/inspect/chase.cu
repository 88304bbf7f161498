// Usage: chase [STEPS]
// Follows links through 64 MB. The load and its first use are on different lines.
#include "checked.cuh"

constexpr unsigned LINKS = 1 << 24, THREADS = 32 * 64;

__global__ void chase(const unsigned *next, unsigned *sums, int steps)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, at = thread, sum = 0;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        unsigned link = next[at];  // line: load
        at = (link ^ sum) % LINKS; // line: use
        sum += at;
    }
    sums[thread] = sum;
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 2000;
    std::vector<unsigned> next(LINKS), expected(THREADS);
    for (unsigned i = 0; i < LINKS; i++)
        next[i] = i * 1664525 + 1013904223;
    for (unsigned thread = 0; thread < THREADS; thread++)
        for (unsigned step = 0, at = thread; step < (unsigned)steps; step++)
            expected[thread] += at = (next[at] ^ expected[thread]) % LINKS;
    unsigned *sums = to_device(std::vector<unsigned>(THREADS));
    chase<<<THREADS / 32, 32>>>(to_device(next), sums, steps);
    return verdict(from_device(sums, THREADS) == expected);
}
