#include "plugins/cuda/library.h"

#include "plugins/names.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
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

struct search {
    CUpti_CallbackFunc callback;
    char failure[PATH_MAX + 256]; // of the first library that was there but would not do
};

static bool subscribe(void *library, CUpti_CallbackFunc callback, char *why, size_t why_size)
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
    CUptiResult result = cupti.Subscribe(&cupti.subscriber, callback, NULL);
    if (result != CUPTI_SUCCESS)
        snprintf(why, why_size, "gave %s. Another profiler may hold it, or the driver may be older",
                 result_text(result));
    return result == CUPTI_SUCCESS;
}

static bool try_path(struct search *search, const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    char why[192];
    if (!library)
        return false;
    if (subscribe(library, search->callback, why, sizeof(why)))
        return true;
    if (!search->failure[0])
        snprintf(search->failure, sizeof(search->failure), "CUDA is not recorded: %s %s", path,
                 why);
    return false;
}

// `root` is "" for the loader's own search.
static bool try_folder(struct search *search, const char *root, const char *folder)
{
    for (int major = 13; root && major >= 12; major--) {
        char path[PATH_MAX];
        int length = snprintf(path, sizeof(path), "%s%slibcupti.so.%d", root, folder, major);
        if (length < (int)sizeof(path) && try_path(search, path))
            return true;
    }
    return false;
}

struct loaded {
    const char *prefix;
    char path[PATH_MAX];
};

static int match_loaded(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded *loaded = context;
    if (strncmp(basename(info->dlpi_name), loaded->prefix, strlen(loaded->prefix)))
        return 0;
    snprintf(loaded->path, sizeof(loaded->path), "%s", info->dlpi_name);
    return 1;
}

static bool find_cupti(struct search *search)
{
    // Two copies of CUPTI in one process fight over the driver.
    struct loaded loaded = { .prefix = "libcupti" };
    if (dl_iterate_phdr(match_loaded, &loaded))
        return try_path(search, loaded.path);

    // One that came with the program's CUDA runtime matches it best.
    loaded.prefix = "libcudart";
    if (dl_iterate_phdr(match_loaded, &loaded)) {
        *basename(loaded.path) = 0;
        if (try_folder(search, loaded.path, "") ||
            try_folder(search, loaded.path, "../../cuda_cupti/lib/"))
            return true;
    }
    if (try_folder(search, "", ""))
        return true;
    const char *roots[] = { getenv("CUDA_HOME"), BUILD_CUDA_ROOT, "/usr/local/cuda" };
    for (size_t i = 0; i < sizeof(roots) / sizeof(*roots); i++)
        if (try_folder(search, roots[i], "/lib64/") ||
            try_folder(search, roots[i], "/extras/CUPTI/lib64/"))
            return true;
    return false;
}

bool library_open(CUpti_CallbackFunc callback)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library) {
        driver.DeviceGetName = dlsym(library, "cuDeviceGetName");
        driver.StreamIsCapturing = dlsym(library, "cuStreamIsCapturing");
    }
    struct search search = { .callback = callback };
    bool found = find_cupti(&search);
    if (!found)
        host->notice(search.failure[0]
                         ? search.failure
                         : "CUDA is not recorded: libcupti.so.13 and libcupti.so.12 were not "
                           "found. Set CUDA_HOME, or add their folder to LD_LIBRARY_PATH");
    dlerror(); // the program must not find our failures there
    return found;
}
