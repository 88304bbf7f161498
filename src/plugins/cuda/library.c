#include "plugins/cuda/library.h"

#include "plugins/cupti/search.h"
#include "plugins/names.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

// The records that we read only grew at their ends between these versions, and a new major version
// may change that.
enum {
    OLDEST_VERSION = 18, // CUDA 11.8 to 12.1
    FIRST_UNKNOWN_VERSION = 140000
};

struct cupti cupti;
struct driver driver;
__thread bool is_asking_driver;

static const char *result_text(CUptiResult result)
{
    const char *text = NULL;
    cupti.GetResultString(result, &text);
    return text ? text : "an unknown error";
}

bool library_check(CUptiResult result, const char *step, const char *missing)
{
    if (result == CUPTI_SUCCESS)
        return true;
    char text[256];
    snprintf(text, sizeof(text), "%s are not recorded: %s gave %s", missing, step,
             result_text(result));
    host->notice(text);
    return false;
}

// From CUDA 13 on, subscribers have names. It is declared here for builds with CUDA 12's headers.
struct subscriber_names {
    size_t size;
    const char *own;
    char *holder;
    size_t holder_size;
};

static bool take(void *library, CUpti_CallbackFunc callback, char *why, size_t why_size)
{
    CUptiResult (*subscribe_by_name)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                                     struct subscriber_names *) =
        dlsym(library, "cuptiSubscribe_v2");
    char holder[128] = "";
    struct subscriber_names names = { sizeof(names), "ticktrail", holder, sizeof(holder) };
    CUptiResult result = subscribe_by_name
                             ? subscribe_by_name(&cupti.subscriber, callback, NULL, &names)
                             : cupti.Subscribe(&cupti.subscriber, callback, NULL);
    if (strstr(holder, "<not provided>"))
        *holder = 0;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        snprintf(why, why_size,
                 "serves one tool at a time, and the program or another profiler has it%s%s",
                 *holder ? ": " : "", holder);
    else if (result != CUPTI_SUCCESS)
        snprintf(why, why_size, "gave %s. The driver may be older", result_text(result));
    return result == CUPTI_SUCCESS;
}

static bool subscribe(void *library, void *callback, char *why, size_t why_size)
{
    const char *missing = NULL;
#define RESOLVE(name)                                                                              \
    if (!(cupti.name = dlsym(library, "cupti" #name)))                                             \
        missing = "cupti" #name;
    CUPTI_FUNCTIONS(RESOLVE)
#undef RESOLVE
    uint32_t version = 0;
    if (cupti.GetVersion)
        cupti.GetVersion(&version);
    if (version < OLDEST_VERSION || version >= FIRST_UNKNOWN_VERSION) {
        snprintf(why, why_size, "has API version %u, and ticktrail reads those of CUDA 12 and 13",
                 version);
        return false;
    }
    if (missing) {
        snprintf(why, why_size, "has no %s", missing);
        return false;
    }
    return take(library, callback, why, why_size);
}

bool library_open(CUpti_CallbackFunc callback)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library) {
        driver.DeviceGetName = dlsym(library, "cuDeviceGetName");
        driver.StreamIsCapturing = dlsym(library, "cuStreamIsCapturing");
    }
    return cupti_search(subscribe, callback, "CUDA is not recorded");
}
