#include "plugins/hip/tracing.h"

#include "plugins/api/call.h"
#include "plugins/hip/current_call.h"
#include "plugins/names.h"

#include <fnmatch.h>
#include <hip/hip_runtime_api.h>
#include <stdatomic.h>
#include <stdlib.h>

enum effect {
    ONLY_IF_ALL, // recorded with --api all
    NO_EFFECT,
    ENQUEUES,
    ALLOCATES, // these two suit api_memory()
    FREES,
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

static __thread bool is_inside;

void tracing_prepare(struct traced_function *function, void *real)
{
    const struct role *role = roles;
    while (fnmatch(role->pattern, function->api.name, FNM_EXTMATCH))
        role++;
    function->role = role;
    function->stream = api_field_matching(&function->api, "@(stream|hStream)");
    function->real = real;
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
    const struct role *role = function->role;
    enum effect effect = role->effect;
    // HIP calls some of its own functions.
    bool is_recorded =
        !is_inside && host->recording() && (effect != ONLY_IF_ALL || host->wants_all_calls());
    if (!is_recorded) {
        function->invoke(parameters, result);
        return;
    }
    struct hip_call *current = ticktrail_hip_call();
    *current = (struct hip_call){ effect == ENQUEUES ? ++last_link : 0,
                                  api_value_of(function->stream, parameters) };
    api_call_begin(&function->api, parameters, current->link);
    is_inside = true;
    function->invoke(parameters, result);
    is_inside = false;
    current->link = 0;

    bool has_succeeded = *(hipError_t *)result == hipSuccess;
    if (has_succeeded && effect == ENQUEUES)
        say_if_work_is_missed();
    struct plugin_arg args[2];
    struct plugin_call_end end = { .args = args };
    if (has_succeeded && (effect == ALLOCATES || effect == FREES))
        end.arg_count = api_memory(&function->api, parameters, effect == FREES, args);
    api_call_end(&function->api, parameters, result, has_succeeded, end);
}
