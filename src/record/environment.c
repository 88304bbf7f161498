#include "record/environment.h"

#include "base/memory.h"
#include "wire/session.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// Each vendor's library loads the plugin that its variable names.
static const struct {
    const char *variable, *file;
} plugins[] = {
    { "CUDA_INJECTION64_PATH", "libticktrail-cuda.so" },
    { "NVTX_INJECTION64_PATH", "libticktrail-nvtx.so" },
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

struct error *environment_prepare(const char *guest_directory, const char *session)
{
    autofree char *runtime = xasprintf("%s/" WIRE_RUNTIME_FILE, guest_directory);
    if (access(runtime, R_OK) < 0)
        return error_from_errno(errno, "ticktrail's runtime is missing: %s", runtime);
    if (strpbrk(guest_directory, ":;$"))
        return error_create("the loader cannot preload from %s. Move ticktrail to a path with no "
                            "':', ';' or '$'",
                            guest_directory);
    // LD_PRELOAD splits at spaces, and the search path does not.
    bool has_space = strchr(guest_directory, ' ');
    if (has_space)
        append("LD_LIBRARY_PATH", guest_directory);
    append("LD_PRELOAD", has_space ? WIRE_RUNTIME_FILE : runtime);
    set(WIRE_VARIABLE, session);
    // The runtime sets this default too, but a program may have its own __asan_default_options().
    append("ASAN_OPTIONS", "verify_asan_link_order=0");

    for (size_t i = 0; i < COUNT_OF(plugins); i++) {
        autofree char *path = xasprintf("%s/%s", guest_directory, plugins[i].file);
        const char *old = getenv(plugins[i].variable);
        if (old && *old && !strstr(old, plugins[i].file))
            say("%s already names another tool, which gets those events", plugins[i].variable);
        else if (access(path, R_OK) == 0)
            set(plugins[i].variable, path);
    }
    return NULL;
}

struct error *environment_add_python(const char *guest_directory)
{
    autofree char *path = xasprintf("%s/libticktrail-python.so", guest_directory);
    if (access(path, R_OK) < 0)
        return error_from_errno(errno, "ticktrail's Python plugin is missing: %s", path);
    append("LD_PRELOAD", strchr(path, ' ') ? basename(path) : path);
    return NULL;
}
