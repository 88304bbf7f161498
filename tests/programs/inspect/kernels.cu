// Kernels that are only compiled, for their listings.
__device__ __forceinline__ float fetch(const float *from, int index)
{
    return from[index]; // line: inlined load
}

__device__ __noinline__ float square(float x)
{
    return x * x; // line: square
}

namespace demo
{
template <int Step> __global__ void rotate(const float *in, float *out, int count)
{
    __shared__ float tile[32];
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += Step) {
        tile[i % 32] = fetch(in, i); // line: call of fetch
        __syncthreads();             // line: barrier
        out[i] = square(tile[(i + 1) % 32]);
    }
}
template __global__ void rotate<32>(const float *, float *, int);
} // namespace demo

extern "C" __global__ void count(int *total)
{
    atomicAdd(total + threadIdx.x, 1); // line: atomic
}
