// The kernels of kernels.py. Usage: kernels add|product SIZE LAUNCHES
// Prints the time of each launch. The first pays for loading and patching.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int TILE = 16;

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

__global__ void product(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    bool adds = !strcmp(argv[1], "add");
    int n = atoi(argv[2]), launches = atoi(argv[3]);
    std::vector<float> values(adds ? n : n * n, 1);
    size_t size = values.size() * sizeof(float);
    float *in[2], *out;
    for (float *&each : in) {
        cudaMalloc(&each, size);
        cudaMemcpy(each, values.data(), size, cudaMemcpyHostToDevice);
    }
    cudaMalloc(&out, size);
    for (int i = 0; i < launches; i++) {
        auto start = std::chrono::steady_clock::now();
        if (adds)
            add<<<(n + 255) / 256, 256>>>(in[0], in[1], out, n);
        else
            product<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(in[0], in[1], out, n);
        cudaDeviceSynchronize();
        std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
        printf("launch_ms %.3f\n", time.count());
    }
    cudaError_t error = cudaMemcpy(values.data(), out, size, cudaMemcpyDeviceToHost);
    for (float value : values)
        if (error || value != (adds ? 2 : n)) {
            fprintf(stderr, "wrong result: %s\n", cudaGetErrorString(error));
            return 1;
        }
}
