// Prints the cost of launching an empty kernel: the best of 7 rounds.
// Expected: 350001 launches of empty, on one stream.
#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void empty()
{
}

int main()
{
    const int launches = 50000;
    empty<<<1, 1>>>();
    cudaDeviceSynchronize();
    double best_us = 1e9;
    for (int round = 0; round < 7; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 1; i <= launches; i++) {
            empty<<<1, 1>>>();
            if (i % 500 == 0)
                cudaDeviceSynchronize();
        }
        std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
        best_us = std::min(best_us, took.count() / launches);
    }
    std::printf("%.3f us per launch\n", best_us);
    return cudaGetLastError() != cudaSuccess;
}
