// Runs three kernels on two streams, a copy, and one kernel that HIP knows nothing of. With "kill",
// it is killed a second later. With "fork", a child runs them, after the SDK has started.
#define __HIP_PLATFORM_AMD__ // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include "sdk_double.h"

#include <hip/hip_runtime_api.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void launch_behind_hips_back(void);
__attribute__((weak)) int roctxNameHipStream(const char *name, hipStream_t stream);
__attribute__((weak)) int roctxNameHsaAgent(const char *name, const uint64_t *agent);

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    void *memory;
    hipStream_t side = (hipStream_t)0x5000;
    hipDeviceProp_t properties;
    int status = hipMalloc(&memory, 1 << 20) | hipGetDeviceProperties(&properties, 0);
    if (!strcmp(mode, "fork") && fork())
        return wait(&status) < 0 || status;
    roctxNameHipStream("side", side);
    roctxNameHsaAgent("spare", &(uint64_t){ SECOND_HSA_AGENT });
    for (int i = 0; i < 3; i++)
        status |=
            hipLaunchKernel(NULL, (dim3){ 8, 2, 1 }, (dim3){ 64, 1, 1 }, NULL, 0, i ? side : NULL);
    status |= hipMemcpy((void *)0x1000, memory, 4096, hipMemcpyDeviceToHost) | hipFree(memory);
    launch_behind_hips_back();
    if (!strcmp(mode, "kill")) {
        sleep(1);
        raise(SIGKILL);
    }
    return status;
}
