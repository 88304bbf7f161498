#include "plugins/opencl/tracing.h"

#include "plugins/api/call.h"
#include "plugins/api/peek.h"
#include "plugins/device/flusher.h"
#include "plugins/names.h"
#include "plugins/opencl/collector.h"
#include "plugins/opencl/devices.h"
#include "plugins/opencl/memory.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

enum {
    MAX_PARAMETER_WORDS = 16,
    MAX_KERNEL_NAME_BYTES = 4096,
};

enum effect {
    NO_EFFECT,
    RUNS_KERNEL,
    COPIES,
    WAITS,
    CREATES_OBJECT,
    RETAINS_OBJECT,
    RELEASES_OBJECT,
    ALLOCATES,
    FREES,
};

// The first that matches counts. Other functions are recorded only with --api all.
static const struct role {
    const char *pattern;
    enum effect effect;
    const char *work_name;
} roles[] = {
    { "clEnqueueNDRangeKernel", RUNS_KERNEL, "(unnamed kernel)" },
    { "clEnqueueTask", RUNS_KERNEL, "(unnamed kernel)" },
    { "clEnqueueNativeKernel", RUNS_KERNEL, "(native kernel)" },
    { "clEnqueueRead*", COPIES, "Memcpy DtoH" },
    { "clEnqueueWrite*", COPIES, "Memcpy HtoD" },
    { "clEnqueueCopy*", COPIES, "Memcpy DtoD" },
    { "clEnqueueSVMMemcpy", COPIES, "Memcpy" },
    { "clEnqueue*Fill*", COPIES, "Memset" },
    { "clEnqueue*Map*", COPIES, "Map" },
    { "clEnqueue*Unmap*", COPIES, "Unmap" },
    { "clEnqueue*Migrate*", COPIES, "Migrate" },
    { "clEnqueue*", NO_EFFECT, NULL },
    { "clFlush", NO_EFFECT, NULL },
    { "clFinish", WAITS, NULL },
    { "clWaitForEvents", WAITS, NULL },
    { "clCreateBuffer*", CREATES_OBJECT, NULL },
    { "clCreateImage*", CREATES_OBJECT, NULL },
    { "clCreatePipe", CREATES_OBJECT, NULL },
    { "clRetainMemObject", RETAINS_OBJECT, NULL },
    { "clReleaseMemObject", RELEASES_OBJECT, NULL },
    { "clSVMAlloc", ALLOCATES, NULL },
    { "clSVMFree", FREES, NULL },
    // They take seconds, in which the device has nothing to do.
    { "clBuildProgram", NO_EFFECT, NULL },
    { "clCompileProgram", NO_EFFECT, NULL },
    { "clLinkProgram", NO_EFFECT, NULL },
};

static const struct role no_role;

bool tracing_wants(struct traced_function *function)
{
    function->role = &no_role;
    for (size_t i = API_COUNT_OF(roles); i--;)
        if (!fnmatch(roles[i].pattern, function->api.name, 0))
            function->role = &roles[i];
    function->queue = api_field_matching(&function->api, "command_queue");
    function->event = api_field_matching(&function->api, "event");
    function->blocking = api_field_matching(&function->api, "blocking_*");
    function->kernel = api_field_matching(&function->api, "kernel");
    function->size = api_field_matching(&function->api, "size");
    function->region = api_field_matching(&function->api, "region");
    function->image = api_field_matching(&function->api, "*image");
    function->memory = api_field_matching(&function->api, "@(memobj|svm_pointer)");
    return function->role != &no_role || host->wants_all_calls();
}

// A function returns either a status, or an object that is NULL after a failure.
static bool has_succeeded(const struct api_type *type, const void *result)
{
    return !type || (type->kind == API_ENUM ? *(const cl_int *)result == CL_SUCCESS
                                            : *(void *const *)result != NULL);
}

static uint64_t bytes_copied(const struct traced_function *function, const void *parameters)
{
    size_t region[3];
    if (!peek(region, (const void *)api_value_of(function->region, parameters), sizeof(region)))
        return api_value_of(function->size, parameters);
    size_t element_bytes = 1;
    if (function->image)
        driver.clGetImageInfo((cl_mem)api_value_of(function->image, parameters),
                              CL_IMAGE_ELEMENT_SIZE, sizeof(element_bytes), &element_bytes, NULL);
    return region[0] * region[1] * region[2] * element_bytes;
}

static plugin_name work_name(const struct traced_function *function, const void *parameters)
{
    char name[MAX_KERNEL_NAME_BYTES];
    bool has_name =
        function->kernel &&
        driver.clGetKernelInfo((cl_kernel)api_value_of(function->kernel, parameters),
                               CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL) == CL_SUCCESS;
    return name_of(has_name ? name : function->role->work_name)->name;
}

// Makes the call with an event of our own in it. Returns that, or NULL if the call failed.
static cl_event invoke_for_event(const struct traced_function *function, const void *parameters,
                                 void *result)
{
    cl_event own = NULL;
    cl_event *theirs = (cl_event *)api_value_of(function->event, parameters);
    cl_event *event = theirs ? theirs : &own;
    uintptr_t changed[MAX_PARAMETER_WORDS];
    memcpy(changed, parameters, function->api.parameters.size);
    memcpy((char *)changed + function->event->offset, &event, sizeof(void *));
    function->invoke(changed, result);
    if (!has_succeeded(function->api.result, result))
        return NULL;
    int saved_errno = errno;
    if (theirs)
        driver.clRetainEvent(*theirs);
    errno = saved_errno;
    return *event;
}

static void trace_command(const struct traced_function *function, const void *parameters,
                          void *result, struct queue *queue)
{
    static _Atomic uint64_t last_link = (uint64_t)PLUGIN_OPENCL << 32;
    struct command command = {
        .queue = queue,
        .work = { .kind = function->role->effect == COPIES ? PLUGIN_COPY : PLUGIN_KERNEL,
                  .queue = queue->place,
                  .link = ++last_link },
    };
    api_call_begin(&function->api, parameters, command.work.link);
    command.before_ns = devices_host_ns();
    command.event = invoke_for_event(function, parameters, result);
    command.after_ns = devices_host_ns();

    int saved_errno = errno;
    struct plugin_call_end end = { .queue = queue->place };
    if (command.event) {
        command.work.size_bytes = bytes_copied(function, parameters);
        end.promised = command.work.name = work_name(function, parameters);
        end.promised_kind = command.work.kind;
        end.blocking = api_value_of(function->blocking, parameters);
    }
    api_call_end(&function->api, parameters, result, command.event, end);
    if (command.event)
        collector_add(&command);
    if (end.blocking)
        flusher_try();
    errno = saved_errno;
}

static void trace_plain_call(const struct traced_function *function, const void *parameters,
                             void *result, const struct queue *queue)
{
    enum effect effect = function->role->effect;
    void *memory = (void *)api_value_of(function->memory, parameters);
    struct plugin_arg args[2];
    struct plugin_call_end end = { .args = args };
    uint64_t begin_ticks = host->ticks();
    api_call_begin(&function->api, parameters, 0);
    if (effect == RELEASES_OBJECT)
        end.arg_count = memory_released(memory, args);
    function->invoke(parameters, result);

    int saved_errno = errno;
    bool is_done = has_succeeded(function->api.result, result);
    if (!is_done)
        end.arg_count = 0;
    else if (effect == WAITS && queue)
        end = (struct plugin_call_end){ .waited_for_ticks = begin_ticks, .queue = queue->place };
    else if (effect == CREATES_OBJECT)
        end.arg_count = memory_created(*(cl_mem *)result, args);
    else if (effect == RETAINS_OBJECT)
        memory_retained(memory);
    else if (effect == ALLOCATES)
        end.arg_count = api_allocated(PLUGIN_POINTER, (uintptr_t) * (void **)result,
                                      api_value_of(function->size, parameters), args);
    else if (effect == FREES)
        end.arg_count = api_freed(PLUGIN_POINTER, (uintptr_t)memory, args);
    api_call_end(&function->api, parameters, result, is_done, end);
    if (effect == WAITS)
        flusher_try();
    errno = saved_errno;
}

void tracing_call(const struct traced_function *function, const void *parameters, void *result)
{
    if (!host->recording()) {
        function->invoke(parameters, result);
        return;
    }
    struct queue *queue =
        function->queue ? queues_find((cl_command_queue)api_value_of(function->queue, parameters))
                        : NULL;
    if (queue && function->role->work_name)
        trace_command(function, parameters, result, queue);
    else
        trace_plain_call(function, parameters, result, queue);
}
