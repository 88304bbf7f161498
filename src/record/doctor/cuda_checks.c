// The three things that CUDA tracing needs.
#include "base/memory.h"
#include "record/doctor/checks.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    OLDEST_CUPTI_MAJOR = 12,
    NEWEST_CUPTI_MAJOR = 13,
};

void check_cuda_plugin(const char *guests, struct finding *finding)
{
    const char *advice = "Install a CUDA toolkit of version 12 or 13, and build ticktrail again";
    if (try_plugin(guests, "libticktrail-cuda.so", advice, finding))
        find(finding, FINDING_OK, NULL, "it loads");
}

void check_cuda_driver(const char *guests, struct finding *finding)
{
    (void)guests;
    const char *advice = "Install NVIDIA's driver. A container needs --gpus";
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library) {
        find(finding, FINDING_MISSING, advice, "libcuda.so.1 was not found");
        return;
    }
    int (*init)(unsigned flags) = dlsym(library, "cuInit");
    int (*get_count)(int *count) = dlsym(library, "cuDeviceGetCount");
    int (*get_version)(int *version) = dlsym(library, "cuDriverGetVersion");
    int (*get_name)(int result, const char **name) = dlsym(library, "cuGetErrorName");
    if (!init || !get_count || !get_version || !get_name) {
        find(finding, FINDING_MISSING, advice, "libcuda.so.1 is too old");
        return;
    }
    int count = 0, version = 0;
    int result = init(0);
    if (result || (result = get_count(&count)) || (result = get_version(&version))) {
        const char *name = NULL;
        get_name(result, &name);
        find(finding, FINDING_MISSING, advice, "it did not start: %s", name ? name : "an error");
        return;
    }
    find(finding, FINDING_OK, NULL, "for CUDA %d.%d, with %d GPU%s", version / 1000,
         version % 1000 / 10, count, count == 1 ? "" : "s");
}

static bool try_cupti(const char *root, const char *folder, struct finding *finding)
{
    for (int major = NEWEST_CUPTI_MAJOR; root && major >= OLDEST_CUPTI_MAJOR; major--) {
        autofree char *path = xasprintf("%s%slibcupti.so.%d", root, folder, major);
        void *library = dlopen(path, RTLD_LAZY);
        int (*get_version)(uint32_t * version) = library ? dlsym(library, "cuptiGetVersion") : NULL;
        uint32_t version = 0;
        if (get_version && get_version(&version) == 0) {
            find(finding, FINDING_OK, NULL, "%s, API version %u", path, version);
            return true;
        }
    }
    return false;
}

// Where the plugin looks, but for the places that depend on the program.
void check_cupti(const char *guests, struct finding *finding)
{
    (void)guests;
    if (try_cupti("", "", finding))
        return;
    const char *roots[] = { getenv("CUDA_HOME"), BUILD_CUDA_ROOT, "/usr/local/cuda" };
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (try_cupti(roots[i], "/lib64/", finding) ||
            try_cupti(roots[i], "/extras/CUPTI/lib64/", finding))
            return;
    find(finding, FINDING_MISSING,
         "Set CUDA_HOME, or add its folder to LD_LIBRARY_PATH. PyTorch brings its own",
         "libcupti.so.13 and libcupti.so.12 were not found");
}
