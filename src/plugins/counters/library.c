#include "plugins/counters/library.h"

#include "plugins/cupti/search.h"
#include "plugins/inspect/inspect.h"

#include <dlfcn.h>
#include <stdio.h>

#define UNINSPECTED "kernels run uninspected"

struct cupti cupti;
struct driver driver;

static const char *result_text(CUptiResult result)
{
    const char *text = NULL;
    cupti.GetResultString(result, &text);
    return text ? text : "an unknown error";
}

static const char *explain(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "this user may not read the GPU's counters. Run as root, with CAP_SYS_ADMIN in a "
               "container, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "this virtual machine may not read the GPU's counters. Its host must allow that";
    case CUPTI_ERROR_HARDWARE_BUSY:
        return "another tool, such as ncu or DCGM, holds the GPU's counters";
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_INVALID_CHIP_NAME:
    case CUPTI_ERROR_INVALID_METRIC_NAME:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
        return "CUPTI does not support this mode on this GPU";
    default:
        return "CUPTI failed";
    }
}

bool library_check(CUptiResult result, const char *step)
{
    if (result != CUPTI_SUCCESS)
        inspect_notice(UNINSPECTED ": %s (%s gave %s)", explain(result), step, result_text(result));
    return result == CUPTI_SUCCESS;
}

void *library_allocated(void *memory)
{
    if (!memory)
        inspect_notice("some of the kernels' counters are lost: the program is out of memory");
    return memory;
}

static bool subscribe(void *library, void *callback, char *why, size_t why_size)
{
    const char *missing = NULL;
#define RESOLVE(name)                                                                              \
    if (!(cupti.name = dlsym(library, "cupti" #name)))                                             \
        missing = "cupti" #name;
    CUPTI_FUNCTIONS(RESOLVE)
#undef RESOLVE
    if (missing) {
        snprintf(why, why_size, "has no %s. This mode needs CUDA 12.4 or later", missing);
        return false;
    }
    CUptiResult result = cupti.Subscribe(&cupti.subscriber, callback, NULL);
    if (result != CUPTI_SUCCESS)
        snprintf(why, why_size, "gave %s. Another profiler may hold it, or the driver may be older",
                 result_text(result));
    return result == CUPTI_SUCCESS;
}

static bool find_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const char *missing = NULL;
#define RESOLVE(name)                                                                              \
    if (!library || !(driver.name = dlsym(library, "cu" #name)))                                   \
        missing = "cu" #name;
    DRIVER_FUNCTIONS(RESOLVE)
#undef RESOLVE
    dlerror(); // the program must not find our failures there
    if (missing)
        inspect_notice(UNINSPECTED ": the driver has no %s. This mode needs CUDA 12.4 or later",
                       missing);
    return !missing;
}

bool library_open(CUpti_CallbackFunc callback)
{
    return find_driver() && cupti_search(subscribe, callback, UNINSPECTED);
}
