// HIP's functions, under HIP's symbol versions. Every recorded process loads this, so it has no
// tables to relocate: the plugin that has them is opened at the first call.
#include "plugins/hip/current_call.h"
#include "plugins/hip/wrappers.h"
#include "runtime/plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <hip/hip_runtime_api.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct hip_call *ticktrail_hip_call(void)
{
    static __thread struct hip_call current;
    return &current;
}

static int find_runtime(struct dl_phdr_info *module, size_t size, void *ret_path)
{
    (void)size;
    *(const char **)ret_path = module->dlpi_name;
    return !fnmatch("libamdhip64*", basename(module->dlpi_name), 0);
}

static void *find_real(const char *name, const char *version)
{
    void *real = dlvsym(RTLD_NEXT, name, version);
    // Python and others load it privately. The handle is kept, so that the address stays good.
    const char *path;
    void *runtime = !real && dl_iterate_phdr(find_runtime, &path)
                        ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    return runtime ? dlvsym(runtime, name, version) : real;
}

static void *wrapped(const char *name, void *real)
{
    static atomic_flag has_said = ATOMIC_FLAG_INIT;
    const struct plugin_host *host = plugin_host();
    Dl_info self;
    if (!host || !dladdr(&has_said, &self))
        return real;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%.*slibticktrail-hip.so",
             (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
    void *plugin = dlopen(path, RTLD_NOW);
    hip_wrap_function *wrap = plugin ? dlsym(plugin, "ticktrail_hip_wrap") : NULL;
    if (!wrap && !atomic_flag_test_and_set(&has_said))
        host->notice("HIP calls are not recorded: libticktrail-hip.so could not be loaded");
    return wrap ? wrap(name, real) : real;
}

static hipError_t unsupported(void)
{
    return hipErrorNotSupported;
}

// No lock is held, since a constructor may get here while it has the loader's.
__attribute__((noinline)) static void *resolve(void *_Atomic *target, const char *name,
                                               const char *version)
{
    int saved_errno = errno;
    void *real = find_real(name, version);
    void *found = real ? wrapped(name, real) : (void *)unsupported;
    if (real)
        *target = found;
    errno = saved_errno;
    return found;
}

// With one @, only what was linked against HIP binds to it, and dlsym() does not see it.
// NOLINTBEGIN(bugprone-macro-parentheses): both lists come in theirs
#define STUB(name, version, parameters, arguments)                                                 \
    __asm__(".symver stub_" #name ", " #name "@" version);                                         \
    __attribute__((visibility("default"))) hipError_t stub_##name parameters                       \
    {                                                                                              \
        static void *_Atomic stub_target;                                                          \
        void *stub_known = stub_target;                                                            \
        return (                                                                                   \
            (__typeof__(&name))(stub_known ?: resolve(&stub_target, #name, version)))arguments;    \
    }
// NOLINTEND(bugprone-macro-parentheses)

// From describe/hip.py.
#include <hip_stubs.h>
