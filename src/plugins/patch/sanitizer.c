#include "plugins/patch/sanitizer.h"

#include "plugins/inspect/inspect.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#define LIBRARY "libsanitizer-public.so"

struct sanitizer sanitizer;
struct driver driver;
__thread bool is_own_call;
_Atomic bool sanitizer_has_failed;

static const char *result_text(SanitizerResult result)
{
    const char *text = NULL;
    sanitizer.GetResultString(result, &text);
    return text ? text : "an unknown error";
}

bool sanitizer_check(SanitizerResult result, const char *step)
{
    if (result == SANITIZER_SUCCESS)
        return true;
    sanitizer_has_failed = true;
    inspect_notice("kernels run uninspected: %s gave %s", step, result_text(result));
    return false;
}

static void *open_in_toolkit(const char *root)
{
    static const char *const folders[] = { "compute-sanitizer", "extras/Sanitizer" };
    void *library = NULL;
    for (size_t i = 0; root && !library && i < sizeof(folders) / sizeof(*folders); i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof(path), "%s/%s/" LIBRARY, root, folders[i]) < (int)sizeof(path))
            library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

static void *find_library(void)
{
    const char *roots[] = { getenv("CUDA_HOME"), BUILD_CUDA_ROOT, "/usr/local/cuda" };
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    for (size_t i = 0; !library && i < sizeof(roots) / sizeof(*roots); i++)
        library = open_in_toolkit(roots[i]);
    return library;
}

// Returns the name of one that is missing, or NULL.
static const char *resolve_functions(void *library, void *driver_library)
{
    const char *missing = NULL;
#define RESOLVE(name)                                                                              \
    if (!(sanitizer.name = dlsym(library, "sanitizer" #name)))                                     \
        missing = "sanitizer" #name;
    SANITIZER_FUNCTIONS(RESOLVE)
#undef RESOLVE
#define RESOLVE(name)                                                                              \
    if (!(driver.name = dlsym(driver_library, "cu" #name)))                                        \
        missing = "cu" #name;
    DRIVER_FUNCTIONS(RESOLVE)
#undef RESOLVE
    return missing;
}

bool sanitizer_open(Sanitizer_CallbackFunc callback)
{
    void *library = find_library();
    if (!library) {
        inspect_notice("kernels run uninspected: " LIBRARY " was not found. It comes with "
                       "compute-sanitizer: set CUDA_HOME to a toolkit that has it");
        return false;
    }
    // If the driver goes by another name, this is RTLD_DEFAULT.
    void *driver_library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const char *missing = resolve_functions(library, driver_library);
    if (missing) {
        inspect_notice("kernels run uninspected: " LIBRARY " or the driver is too old to have %s",
                       missing);
        return false;
    }
    SanitizerResult result = sanitizer.Subscribe(&sanitizer.subscriber, callback, NULL);
    if (result != SANITIZER_SUCCESS)
        inspect_notice("kernels run uninspected: sanitizerSubscribe gave %s. Another tool may hold "
                       "the GPU's callbacks, or the driver may be older than the toolkit",
                       result_text(result));
    return result == SANITIZER_SUCCESS;
}
