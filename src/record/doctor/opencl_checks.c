#include "base/memory.h"
#include "record/doctor/checks.h"

#include <dlfcn.h>
#include <stdint.h>
#include <unistd.h>

void check_opencl(const char *guests, struct finding *finding)
{
    autofree char *layer = xasprintf("%s/libticktrail-opencl.so", guests);
    if (access(layer, F_OK) < 0) {
        find(finding, FINDING_MISSING,
             "Install OpenCL's headers and Python 3, and build ticktrail again",
             "ticktrail was built without it");
        return;
    }
    setenv("OPENCL_LAYERS", layer, 1);
    void *loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
    int32_t (*get_platforms)(uint32_t capacity, void *platforms, uint32_t *ret_count) =
        loader ? dlsym(loader, "clGetPlatformIDs") : NULL;
    uint32_t count = 0;
    if (!get_platforms || get_platforms(0, NULL, &count) != 0 || !count)
        find(finding, FINDING_MISSING, "Install your GPU's OpenCL driver, or PoCL", "%s",
             loader ? "the loader finds no platform" : "libOpenCL.so.1 was not found");
    else if (!dlopen(layer, RTLD_LAZY | RTLD_NOLOAD))
        find(finding, FINDING_MISSING, "Use ocl-icd 2.3 or later, or Khronos's loader",
             "this libOpenCL.so.1 does not load layers");
    else
        find(finding, FINDING_OK, NULL, "the loader takes the layer, and has %u platform%s", count,
             count == 1 ? "" : "s");
}
