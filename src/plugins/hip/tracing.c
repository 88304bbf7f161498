#include "plugins/hip/tracing.h"

#include "plugins/api/call.h"
#include "plugins/api/peek.h"
#include "plugins/hip/current_call.h"
#include "plugins/names.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <hip/hip_runtime_api.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum effect {
    ONLY_IF_ALL, // recorded with --api all
    NO_EFFECT,
    ENQUEUES,
    ALLOCATES, // its first two parameters are the pointer's place and the size
    FREES,     // its first is the pointer
};

// The first that matches counts.
static const struct role {
    const char *pattern;
    enum effect effect;
} roles[] = {
    { "hipGraph@(Launch|Upload)*", ENQUEUES },
    { "hipGraph*", ONLY_IF_ALL },
    { "*@(Launch|Memcpy|Memset|Prefetch)*", ENQUEUES },
    { "hip@(Malloc?(Async|FromPoolAsync|Managed)|ExtMallocWithFlags)", ALLOCATES },
    { "hipFree?(Async)", FREES },
    { "hip*@(Malloc|HostAlloc|MemAlloc|Free|HostRegister|HostUnregister)*", NO_EFFECT },
    { "hip@(*Synchronize|StreamWait|EventRecord)*", NO_EFFECT },
    { "*", ONLY_IF_ALL },
};

static __thread struct hip_call current;
static __thread bool is_inside;

struct hip_call ticktrail_hip_call(void)
{
    return current;
}

static int find_runtime(struct dl_phdr_info *module, size_t size, void *ret_path)
{
    (void)size;
    *(const char **)ret_path = module->dlpi_name;
    return !fnmatch("libamdhip64*", basename(module->dlpi_name), 0);
}

static hipError_t unsupported(void)
{
    return hipErrorNotSupported;
}

void *tracing_real(struct traced_function *function, const char *version)
{
    if (function->real)
        return function->real;
    int saved_errno = errno;
    void *real = dlvsym(RTLD_NEXT, function->api.name, version);
    // Python and others load it privately. The handle is kept, so that the address stays good.
    const char *path;
    void *runtime = !real && dl_iterate_phdr(find_runtime, &path)
                        ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    if (runtime)
        real = dlvsym(runtime, function->api.name, version);
    errno = saved_errno;
    return real ? (function->real = real) : (void *)unsupported;
}

static enum effect effect_of(struct traced_function *function)
{
    if (!function->role) {
        const struct role *role = roles;
        while (fnmatch(role->pattern, function->api.name, FNM_EXTMATCH))
            role++;
        function->stream = api_field_matching(&function->api, "@(stream|hStream)");
        function->role = role;
    }
    return function->role->effect;
}

static size_t describe_memory(const struct traced_function *function, const void *parameters,
                              struct plugin_arg ret[static 2])
{
    const struct api_field *fields = function->api.parameters.fields;
    uint64_t pointer = api_value_of(&fields[0], parameters);
    if (function->role->effect == FREES)
        return api_freed(PLUGIN_POINTER, pointer, ret);
    return peek(&pointer, (const void *)pointer, sizeof(pointer))
               ? api_allocated(PLUGIN_POINTER, pointer, api_value_of(&fields[1], parameters), ret)
               : 0;
}

static void say_if_work_is_missed(void)
{
    static _Atomic bool has_looked;
    if (!has_looked && !atomic_exchange(&has_looked, true) && !getenv("ROCP_TOOL_LIBRARIES"))
        host->notice("AMD kernels and copies are not recorded: they need rocprofiler-sdk. See: "
                     "ticktrail doctor");
}

void tracing_call(struct traced_function *function, const void *parameters, void *result)
{
    static _Atomic uint64_t last_link = (uint64_t)PLUGIN_ROCM << 32;
    int saved_errno = errno;
    enum effect effect = effect_of(function);
    // HIP calls some of its own functions.
    bool is_recorded = !is_inside && names_init() && host->recording() &&
                       (effect != ONLY_IF_ALL || host->wants_all_calls());
    errno = saved_errno;
    if (!is_recorded) {
        function->invoke(parameters, result);
        return;
    }
    current = (struct hip_call){ effect == ENQUEUES ? ++last_link : 0,
                                 api_value_of(function->stream, parameters) };
    api_call_begin(&function->api, parameters, current.link);
    is_inside = true;
    function->invoke(parameters, result);
    is_inside = false;
    current.link = 0;

    bool has_succeeded = *(hipError_t *)result == hipSuccess;
    if (has_succeeded && effect == ENQUEUES)
        say_if_work_is_missed();
    struct plugin_arg args[2];
    struct plugin_call_end end = { .args = args };
    if (has_succeeded && (effect == ALLOCATES || effect == FREES))
        end.arg_count = describe_memory(function, parameters, args);
    api_call_end(&function->api, parameters, result, has_succeeded, end);
}
