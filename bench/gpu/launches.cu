// Prints the cost of launching an empty kernel, for each of 7 rounds: 350001 launches in all.
// With TURNS set, it runs a round for each line of the file TURNS.in, and writes to TURNS.out.
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

__global__ void empty()
{
}

static double us_per_launch(int launches)
{
    auto start = std::chrono::steady_clock::now();
    for (int i = 1; i <= launches; i++) {
        empty<<<1, 1>>>();
        if (i % 500 == 0)
            cudaDeviceSynchronize();
    }
    std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    return took.count() / launches;
}

int main()
{
    empty<<<1, 1>>>();
    cudaDeviceSynchronize();
    if (const char *turns = std::getenv("TURNS")) {
        std::ifstream in(turns + std::string(".in"));
        std::ofstream out(turns + std::string(".out"));
        for (int launches; in >> launches;)
            out << us_per_launch(launches) << std::endl;
    } else {
        for (int round = 0; round < 7; round++)
            std::cout << us_per_launch(50000) << " us per launch\n";
    }
    return cudaGetLastError() != cudaSuccess;
}
