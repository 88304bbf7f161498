#include "base/memory.h"
#include "record/doctor/checks.h"
#include "record/rocm_sdk.h"

#include <dlfcn.h>

void check_hip(const char *guests, struct finding *finding)
{
    const char *advice = "Install HIP's headers and library, and build ticktrail again";
    if (try_plugin(guests, "libticktrail-hip.so", advice, finding))
        find(finding, FINDING_LIMITED, NULL,
             "it loads. Tested with HIP's real runtime, but never on an AMD GPU");
}

void check_rocm_sdk(const char *guests, struct finding *finding)
{
    (void)guests;
    autofree char *path = rocm_find_sdk();
    if (!path)
        find(finding, FINDING_MISSING,
             "Install rocprofiler-sdk, from ROCm 6.2 on, or set ROCM_PATH",
             "librocprofiler-sdk.so was not found. This part never ran on an AMD GPU");
    else if (!dlopen(path, RTLD_LAZY))
        find(finding, FINDING_MISSING, "Repair it, or use record --gpu none", "%s", dlerror());
    else
        find(finding, FINDING_LIMITED, NULL,
             "%s loads. This part was tested only with a stand-in, and never ran on an AMD GPU",
             path);
}
