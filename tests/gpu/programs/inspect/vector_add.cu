// Usage: vector_add [ELEMENTS [LAUNCHES]]
// Blocks have 256 threads, and a thread past the end leaves at once.
#include "checked.cuh"

__global__ void vector_add(const float *a, const float *b, float *sum, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        sum[i] = a[i] + b[i]; // line: add
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 1 << 20, launches = argc > 2 ? atoi(argv[2]) : 1;
    std::vector<float> a(count), b(count), expected(count);
    for (int i = 0; i < count; i++) {
        a[i] = i % 1000;
        b[i] = i % 7;
        expected[i] = a[i] + b[i];
    }
    float *device_a = to_device(a), *device_b = to_device(b);
    float *sum = to_device(std::vector<float>(count));
    for (int launch = 0; launch < launches; launch++)
        vector_add<<<(count + 255) / 256, 256>>>(device_a, device_b, sum, count);
    return verdict(from_device(sum, count) == expected);
}
