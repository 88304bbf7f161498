#include "plugins/cupti/search.h"

#include "plugins/names.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
    cupti_accept *accept;
    void *context;
    char failure[PATH_MAX + 256]; // of the first library that was there but would not do
};

static bool try_path(struct search *search, const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    char why[192];
    if (!library)
        return false;
    if (search->accept(library, search->context, why, sizeof(why)))
        return true;
    if (!search->failure[0])
        snprintf(search->failure, sizeof(search->failure), "%s %s", path, why);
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

bool cupti_search(cupti_accept *accept, void *context, const char *consequence)
{
    struct search search = { .accept = accept, .context = context };
    bool found = find_cupti(&search);
    if (!found) {
        char text[sizeof(search.failure) + 64];
        snprintf(text, sizeof(text), "%s: %s", consequence,
                 search.failure[0] ? search.failure
                                   : "libcupti.so.13 and libcupti.so.12 were not found. Set "
                                     "CUDA_HOME, or add their folder to LD_LIBRARY_PATH");
        host->notice(text);
    }
    dlerror(); // the program must not find our failures there
    return found;
}
