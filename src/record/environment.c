#include "record/environment.h"

#include "base/memory.h"
#include "wire/session.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// Each vendor's library loads the plugin that its variable names.
static const struct {
    const char *variable, *file;
    bool traces_gpus, is_list;
} plugins[] = {
    { "CUDA_INJECTION64_PATH", "libticktrail-cuda.so", true, false },
    { "NVTX_INJECTION64_PATH", "libticktrail-nvtx.so", false, false },
    { "OPENCL_LAYERS", "libticktrail-opencl.so", true, true },
};

static void set(const char *variable, const char *value)
{
    if (setenv(variable, value, 1) < 0)
        out_of_memory();
}

// After the user's own items, which keep their precedence.
static void append(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    autofree char *list = old && *old ? xasprintf("%s:%s", old, item) : xstrdup(item);
    set(variable, list);
}

static struct error *preload(const char *guest_directory, const char *what, const char *file)
{
    autofree char *path = xasprintf("%s/%s", guest_directory, file);
    if (access(path, R_OK) < 0)
        return error_from_errno(errno, "ticktrail's %s is missing: %s", what, path);
    append("LD_PRELOAD", strchr(path, ' ') ? file : path);
    return NULL;
}

struct error *environment_prepare(const struct record_options *options, const char *session)
{
    const char *guest_directory = options->guest_directory;
    if (strpbrk(guest_directory, ":;$"))
        return error_create("the loader cannot preload from %s. Move ticktrail to a path with no "
                            "':', ';' or '$'",
                            guest_directory);
    // LD_PRELOAD splits at spaces, and the search path does not.
    if (strchr(guest_directory, ' '))
        append("LD_LIBRARY_PATH", guest_directory);
    struct error *error = preload(guest_directory, "runtime", WIRE_RUNTIME_FILE);
    if (!error && options->traces_python)
        error = preload(guest_directory, "Python plugin", "libticktrail-python.so");
    if (!error && (options->watches_locks || options->watches_io))
        error = preload(guest_directory, "library for --waits", "libticktrail-waits.so");
    if (error)
        return error;
    set(WIRE_VARIABLE, session);
    // The runtime sets this default too, but a program may have its own __asan_default_options().
    append("ASAN_OPTIONS", "verify_asan_link_order=0");

    for (size_t i = 0; i < COUNT_OF(plugins); i++) {
        autofree char *path = xasprintf("%s/%s", guest_directory, plugins[i].file);
        const char *old = getenv(plugins[i].variable);
        if ((plugins[i].traces_gpus && options->leaves_gpus_alone) || access(path, R_OK) < 0)
            continue;
        bool is_ours = old && strstr(old, plugins[i].file);
        if (plugins[i].is_list && !is_ours)
            append(plugins[i].variable, path);
        else if (old && *old && !is_ours)
            say("%s already names another tool, which gets those events", plugins[i].variable);
        else if (!plugins[i].is_list)
            set(plugins[i].variable, path);
    }
    return NULL;
}
