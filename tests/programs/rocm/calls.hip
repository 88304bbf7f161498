// Calls HIP's real runtime, and prints the name of each result. Where there is no GPU, most fail.
#include <hip/hip_runtime.h>
#include <stdio.h>

__global__ void scale(float *values, float factor)
{
    values[threadIdx.x] *= factor;
}

static void show(hipError_t status)
{
    printf("%s\n", hipGetErrorName(status));
}

extern "C" int make_calls(void)
{
    float **nowhere = (float **)0x1000;
    show(hipMalloc((void **)nowhere, 4096));
    show(
        hipMemcpyAsync((void *)0x2000, (void *)0x3000, 64, hipMemcpyHostToDevice, (hipStream_t)77));
    show(hipMemset3D(make_hipPitchedPtr((void *)0x4000, 512, 100, 7), -1, make_hipExtent(4, 5, 6)));
    show(hipMemcpy3D((const hipMemcpy3DParms *)nowhere));
    show(hipLaunchKernel((void *)0x5000, dim3(8, 2), dim3(64), (void **)nowhere, 128, nullptr));
    show(hipDeviceSynchronize());
    show(hipModuleLoad((hipModule_t *)nowhere, "kernels.co"));
    return 0;
}

int main()
{
    return make_calls();
}
