// The plugin of --instructions and --stalls: the driver starts it, and it follows the driver's
// calls.
#include "plugins/counters/captures.h"
#include "plugins/counters/graphs.h"
#include "plugins/counters/modules.h"
#include "plugins/injected.h"

#include <errno.h>
#include <signal.h>

enum {
    MAX_CALLBACK_ID = 2048 // CUDA 13 has about 800
};

// What a thread keeps from a call's entry to its exit.
struct call {
    const void *params;
    CUcontext current;
    const char *symbol;
    bool has_stream_per_thread;
    CUresult result; // at the exit

    struct context *locked;
    bool is_measured, was_capturing;
    struct kernel_launch single, *launches;
    size_t launch_count;
};

static CUstream stream_meant(const struct call *call, CUstream stream)
{
    return !stream && call->has_stream_per_thread ? CU_STREAM_PER_THREAD : stream;
}

// Every call that begins or ends a capture has it first.
static CUstream captured_stream(const struct call *call)
{
    return stream_meant(call, ((const cuStreamEndCapture_params *)call->params)->hStream);
}

static bool is_capturing(const struct call *call, CUstream stream)
{
    CUstreamCaptureStatus status;
    return captures_are_open() && !driver.StreamIsCapturing(stream_meant(call, stream), &status) &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// A launch that is not selected takes the lock too, or it could run amid another thread's.
static void begin_launches(struct call *call, CUcontext owner)
{
    if (!(call->locked = contexts_lock(call->current)))
        return;
    bool is_selected = false;
    for (size_t i = 0; i < call->launch_count; i++) {
        call->launches[i].launch.number = inspect_count_launch(call->launches[i].name);
        is_selected |= call->launches[i].launch.number != 0;
    }
    if (is_selected || contexts_rewrites_all(call->locked))
        captures_wait(call->locked);
    if (is_selected && captures_are_open())
        inspect_notice("launches are not inspected while another stream is capturing a graph");
    else if (is_selected && owner != call->current)
        inspect_notice("a graph is not inspected when another context than its own launches it");
    else if (is_selected)
        call->is_measured = contexts_begin(call->locked);
}

static void end_launches(struct call *call)
{
    if (call->is_measured)
        contexts_end(call->locked, call->launches, call->result ? 0 : call->launch_count);
    if (call->launches != &call->single)
        free(call->launches);
}

static void begin_kernel(struct call *call, const CUlaunchConfig *config)
{
    if (is_capturing(call, config->hStream))
        return;
    call->single = (struct kernel_launch){
        .name = call->symbol ? call->symbol : "unknown",
        .launch = { .grid = { config->gridDimX, config->gridDimY, config->gridDimZ },
                    .block = { config->blockDimX, config->blockDimY, config->blockDimZ } },
    };
    call->launches = &call->single;
    call->launch_count = 1;
    begin_launches(call, call->current);
}

static void begin_plain_kernel(struct call *call)
{
    // cuLaunchKernel has the same parameters, and one more.
    const cuLaunchCooperativeKernel_params *params = call->params;
    begin_kernel(call, &(CUlaunchConfig){ .gridDimX = params->gridDimX,
                                          .gridDimY = params->gridDimY,
                                          .gridDimZ = params->gridDimZ,
                                          .blockDimX = params->blockDimX,
                                          .blockDimY = params->blockDimY,
                                          .blockDimZ = params->blockDimZ,
                                          .hStream = params->hStream });
}

static void begin_configured_kernel(struct call *call)
{
    const cuLaunchKernelEx_params *params = call->params;
    if (params->config)
        begin_kernel(call, params->config);
}

static void begin_graph(struct call *call)
{
    const cuGraphLaunch_params *params = call->params;
    CUcontext owner;
    if (!is_capturing(call, params->hStream) &&
        (call->launches = graphs_list(params->hGraph, &owner, &call->launch_count)))
        begin_launches(call, owner);
}

static void expect_graph(struct call *call)
{
    if (!(call->locked = contexts_lock(call->current)))
        return;
    if (inspect_settings.modes & INSPECT_INSTRUCTIONS)
        captures_wait(call->locked);
    contexts_expect_graph(call->locked, captures_are_open());
}

static void expect_capture(struct call *call)
{
    call->locked = contexts_lock(call->current);
}

static void count_capture(struct call *call)
{
    if (!call->result)
        captures_add(call->current, captured_stream(call));
}

static void note_capture(struct call *call)
{
    call->was_capturing = is_capturing(call, captured_stream(call));
}

// A call that fails may have ended the capture all the same.
static void discount_capture(struct call *call)
{
    if (call->was_capturing && !is_capturing(call, captured_stream(call)))
        captures_remove(captured_stream(call), call->result);
}

static void define_graph(struct call *call)
{
    // Every form starts with these two.
    const cuGraphInstantiateWithFlags_params *params = call->params;
    if (call->result)
        return;
    graphs_forget(*params->phGraphExec); // one that went with its context may have had the handle
    graphs_define(*params->phGraphExec, params->hGraph, call->current);
}

static void update_graph(struct call *call)
{
    const cuGraphExecUpdate_v2_params *params = call->params;
    if (!call->result)
        graphs_define(params->hGraphExec, params->hGraph, call->current);
}

static void update_kernel_node(struct call *call)
{
    const cuGraphExecKernelNodeSetParams_v2_params *params = call->params;
    if (!call->result)
        graphs_set_kernel(params->hGraphExec, params->hNode, params->nodeParams);
}

static void update_node(struct call *call)
{
    const cuGraphExecNodeSetParams_params *params = call->params;
    // The two versions of a kernel's parameters have the same members.
    if (!call->result && params->nodeParams->type == CU_GRAPH_NODE_TYPE_KERNEL)
        graphs_set_kernel(params->hGraphExec, params->hNode,
                          (const void *)&params->nodeParams->kernel);
}

static void enable_node(struct call *call)
{
    const cuGraphNodeSetEnabled_params *params = call->params;
    if (!call->result)
        graphs_set_enabled(params->hGraphExec, params->hNode, params->isEnabled);
}

static void forget_graph(struct call *call)
{
    graphs_forget(((const cuGraphExecDestroy_params *)call->params)->hGraphExec);
}

// Each name stands for its versions too, as in cuStreamBeginCapture_v2_ptsz.
static const struct handler {
    const char *name;
    void (*on_entry)(struct call *call), (*on_exit)(struct call *call);
} handlers[] = {
    { "cuLaunchKernel", begin_plain_kernel, end_launches },
    { "cuLaunchCooperativeKernel", begin_plain_kernel, end_launches },
    { "cuLaunchKernelEx", begin_configured_kernel, end_launches },
    { "cuGraphLaunch", begin_graph, end_launches },
    { "cuStreamBeginCapture", expect_capture, count_capture },
    { "cuStreamBeginCaptureToGraph", expect_capture, count_capture },
    { "cuStreamEndCapture", note_capture, discount_capture },
    { "cuGraphInstantiate", expect_graph, define_graph },
    { "cuGraphInstantiateWithFlags", expect_graph, define_graph },
    { "cuGraphInstantiateWithParams", expect_graph, define_graph },
    { "cuGraphExecUpdate", NULL, update_graph },
    { "cuGraphExecKernelNodeSetParams", NULL, update_kernel_node },
    { "cuGraphExecNodeSetParams", NULL, update_node },
    { "cuGraphNodeSetEnabled", NULL, enable_node },
    { "cuGraphExecDestroy", forget_graph, NULL },
};

static const struct handler *handler_of[MAX_CALLBACK_ID];

static void on_call(const struct handler *handler, const CUpti_CallbackData *data)
{
    static __thread struct call call;
    static __thread unsigned depth; // the driver and CUPTI may make such calls inside one
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (depth++)
            return;
        call = (struct call){ .params = data->functionParams,
                              .current = data->context,
                              .has_stream_per_thread = strstr(data->functionName, "_ptsz") };
        // For other calls it is not set.
        if (!strncmp(handler->name, "cuLaunch", strlen("cuLaunch")))
            call.symbol = data->symbolName;
        if (handler->on_entry)
            handler->on_entry(&call);
    } else if (depth) {
        if (depth == 1) {
            call.params = data->functionParams;
            call.result = *(const CUresult *)data->functionReturnValue;
            if (handler->on_exit)
                handler->on_exit(&call);
            if (call.locked)
                contexts_unlock(call.locked);
        }
        depth--;
    }
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        modules_add(data->resourceDescriptor);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        modules_remove(data->resourceDescriptor);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        captures_forget(data->context);
        contexts_destroy(data->context);
    }
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    int saved_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MAX_CALLBACK_ID && handler_of[id])
        on_call(handler_of[id], data);
    errno = saved_errno;
}

static const struct handler *find_handler(const char *name)
{
    size_t size = strcspn(name, "_");
    for (size_t i = 0; i < sizeof(handlers) / sizeof(*handlers); i++)
        if (!strncmp(name, handlers[i].name, size) && !handlers[i].name[size])
            return &handlers[i];
    return NULL;
}

void injection_start(void)
{
    if (!inspect_init() || !library_open(on_callback))
        return;
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
        const char *name = NULL;
        if (!cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) && name)
            handler_of[id] = find_handler(name);
    }
    // With only the callbacks that we handle, CUPTI 13.0 counts nothing after the first kernel.
    if (CUPTI_CALL(EnableDomain, 1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE))
        CUPTI_CALL(EnableDomain, 1, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}
