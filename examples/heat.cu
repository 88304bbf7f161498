// Spreads heat across a plate on the GPU, and copies the plate back after each batch of steps.
// The timeline shows the GPU idle while the host adds up each copy. No special flags are needed:
//
//     nvcc -O2 -Ibuild/include examples/heat.cu -o heat
//     ticktrail record -- ./heat
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <ticktrail.h>
#include <utility>
#include <vector>

constexpr int SIDE = 2048, BLOCK_SIDE = 16, BATCHES = 8, STEPS_PER_BATCH = 100;

__global__ void diffuse(const float *before, float *after)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int at = y * SIDE + x;
    if (y == 0)
        after[at] = 100;
    else if (x > 0 && x < SIDE - 1 && y < SIDE - 1)
        after[at] = (before[at - 1] + before[at + 1] + before[at - SIDE] + before[at + SIDE]) / 4;
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "heat: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

int main()
{
    std::vector<float> plate(SIDE * SIDE);
    size_t size_bytes = plate.size() * sizeof(float);
    float *before, *after;
    for (float **buffer : { &before, &after }) {
        check(cudaMalloc(buffer, size_bytes));
        check(cudaMemset(*buffer, 0, size_bytes));
    }

    dim3 grid(SIDE / BLOCK_SIDE, SIDE / BLOCK_SIDE), block(BLOCK_SIDE, BLOCK_SIDE);
    double mean = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        TICKTRAIL_PUSH("simulate", ticktrail_int("batch", batch));
        for (int step = 0; step < STEPS_PER_BATCH; step++) {
            diffuse<<<grid, block>>>(before, after);
            std::swap(before, after);
        }
        check(cudaGetLastError());
        check(cudaMemcpy(plate.data(), before, size_bytes, cudaMemcpyDeviceToHost));
        ticktrail_pop();

        TICKTRAIL_SCOPE("measure");
        mean = std::accumulate(plate.begin(), plate.end(), 0.0) / plate.size();
        ticktrail_counter("mean temperature", mean);
    }
    printf("mean temperature: %.3f\n", mean);
    check(cudaFree(before));
    check(cudaFree(after));
    return 0;
}
