#include "plugins/cuda/calls.h"

#include "plugins/api/packed.h"
#include "plugins/cuda/arguments.h"
#include "plugins/cuda/call_table.h"
#include "plugins/cuda/queues.h"
#include "plugins/cuda/records.h"
#include "plugins/names.h"

#include <stdatomic.h>
#include <string.h>

enum {
    MAX_CALLBACK_ID = 2048 // CUDA 13 has about 800 in each domain
};

struct traced_call {
    const struct call_kind *kind;
    const struct api_function *function; // NULL if it is later than the headers of the build
    // Given at first use, and here so that a launch reads nothing else.
    _Atomic plugin_name packed_name, success;
    _Atomic uint8_t packed_bytes;
    atomic_bool is_prepared;
    struct call_name name;
};

static struct traced_call driver_calls[MAX_CALLBACK_ID], runtime_calls[MAX_CALLBACK_ID];
static bool abandoned, shows_all;

// The program's own call, which collects what the driver calls inside it did.
struct open_call {
    unsigned depth, optional_depth;
    unsigned promises;
    struct event_place wait;
    struct plugin_call_end end;
};

static __thread struct open_call this_thread;

static void enable_domain(CUpti_CallbackDomain domain, struct traced_call *calls)
{
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
        const char *text = NULL;
        struct call_name name;
        if (cupti.GetCallbackName(domain, id, &text) != CUPTI_SUCCESS || !text)
            continue;
        const struct call_kind *kind = call_table_find(text, &name);
        if (!kind || (kind->role == CALL_OPTIONAL && !shows_all))
            continue;
        calls[id].kind = kind;
        calls[id].function = arguments_find(domain, id);
        calls[id].name = name;
        cupti.EnableCallback(1, cupti.subscriber, domain, id);
    }
}

void calls_enable(void)
{
    shows_all = host->wants_all_calls();
    enable_domain(CUPTI_CB_DOMAIN_DRIVER_API, driver_calls);
    enable_domain(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_calls);
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,  CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
    };
    for (size_t i = 0; i < API_COUNT_OF(resources); i++)
        cupti.EnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
}

void calls_abandon(void)
{
    abandoned = true;
}

static void *handle_at(const CUpti_CallbackData *data, int offset)
{
    return *(void *const *)((const char *)data->functionParams + offset);
}

static CUstream stream_of(const struct traced_call *call, const CUpti_CallbackData *data)
{
    CUstream stream = NULL;
    if (call->kind->role == CALL_LAUNCHES_BY_CONFIG)
        stream = ((const cuLaunchKernelEx_params *)data->functionParams)->config->hStream;
    else if (call->kind->stream_at != NO_PARAMETER)
        stream = handle_at(data, call->kind->stream_at);
    if (stream)
        return stream;
    return call->name.per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static CUfunction function_of(const struct traced_call *call, const CUpti_CallbackData *data)
{
    bool has_config = call->kind->role == CALL_LAUNCHES_BY_CONFIG;
    return handle_at(data, has_config ? offsetof(cuLaunchKernelEx_params, f)
                                      : offsetof(cuLaunchKernel_params, f));
}

// False if the call's work does not go to a queue that we know.
static bool find_queue(const struct traced_call *call, const CUpti_CallbackData *data,
                       struct plugin_queue *ret)
{
    CUstream stream = stream_of(call, data);
    return !stream_is_capturing(stream) && queue_of_stream(data->context, stream, ret);
}

static bool promise(struct open_call *open, const struct traced_call *call,
                    const CUpti_CallbackData *data, enum plugin_work_kind kind, plugin_name name)
{
    if (!find_queue(call, data, &open->end.queue))
        return false;
    queues_note_work(&open->end.queue);
    open->end.promised = open->promises++ ? 0 : name;
    open->end.promised_kind = kind;
    return true;
}

static bool promise_copy(struct open_call *open, const struct traced_call *call,
                         const CUpti_CallbackData *data)
{
    size_t size = *(const size_t *)((const char *)data->functionParams + call->kind->size_at);
    return size && promise(open, call, data, PLUGIN_COPY, name_of(call->kind->copy_name)->name);
}

// What a wait covers is settled when it begins.
static void note_entry(struct open_call *open, enum call_role role, const CUpti_CallbackData *data)
{
    switch (role) {
    case CALL_WAITS_FOR_EVENT:
        open->wait = event_get_place(handle_at(data, 0));
        break;
    case CALL_COPIES_AND_WAITS:
    case CALL_WAITS_FOR_CONTEXT:
    case CALL_WAITS_FOR_GIVEN_CONTEXT:
    case CALL_WAITS_FOR_STREAM:
    case CALL_RECORDS_EVENT:
        open->wait.ticks = host->ticks();
        break;
    case CALL_ALLOCATES_MANAGED:
        records_enable_migrations();
        break;
    default:
        break;
    }
}

static void note_success(struct open_call *open, const struct traced_call *call,
                         const CUpti_CallbackData *data)
{
    struct plugin_call_end *end = &open->end;
    CUcontext context = data->context;
    bool waited = false;
    switch (call->kind->role) {
    case CALL_ENQUEUES:
        queues_note_work(NULL);
        break;
    case CALL_LAUNCHES:
    case CALL_LAUNCHES_BY_CONFIG:
        promise(open, call, data, PLUGIN_KERNEL,
                name_of_kernel(function_of(call, data), data->symbolName));
        break;
    case CALL_COPIES:
        promise_copy(open, call, data);
        break;
    case CALL_COPIES_AND_WAITS:
        waited = end->blocking = promise_copy(open, call, data);
        break;
    case CALL_WAITS_FOR_GIVEN_CONTEXT:
        context = handle_at(data, 0) ? handle_at(data, 0) : context;
        __attribute__((fallthrough));
    case CALL_WAITS_FOR_CONTEXT:
        waited = queue_of_context(context, &end->queue);
        break;
    case CALL_WAITS_FOR_STREAM:
        waited = find_queue(call, data, &end->queue);
        break;
    case CALL_WAITS_FOR_EVENT:
        end->queue = open->wait.queue;
        waited = true;
        break;
    case CALL_RECORDS_EVENT:
        if (!find_queue(call, data, &open->wait.queue))
            open->wait.ticks = 0;
        event_set_place(handle_at(data, 0), open->wait);
        break;
    case CALL_BEGINS_CAPTURE:
        queues_count_capture(1);
        break;
    case CALL_ENDS_CAPTURE:
        queues_count_capture(-1);
        break;
    default:
        break;
    }
    if (waited)
        end->waited_for_ticks = open->wait.ticks;
}

static __attribute__((noinline)) void prepare(struct traced_call *call)
{
    // A call that frees has more to say at its end.
    if (call->function && call->kind->role != CALL_FREES) {
        struct api_packing packing = api_packing_of(call->function);
        call->packed_bytes = (uint8_t)call->function->parameters.size;
        call->success = packing.success;
        call->packed_name = packing.name;
    }
    call->is_prepared = true;
}

static void show_begin(struct traced_call *call, const CUpti_CallbackData *data, uint64_t link)
{
    if (!call->is_prepared)
        prepare(call);
    if (call->packed_name && data->functionParams)
        host->call_begin_packed(call->packed_name, link, data->functionParams, call->packed_bytes);
    else if (call->function)
        arguments_begin_call(call->function, data, link);
    else
        host->call_begin(name_of(call->name.text)->name, link);
}

static void show_end(const struct traced_call *call, const CUpti_CallbackData *data,
                     struct plugin_call_end *end)
{
    const int *result = data->functionReturnValue;
    end->result = call->success && result && !*result ? call->success : 0;
    if (call->function && !end->result)
        arguments_end_call(call->function, call->kind->role, data, *end);
    else
        host->call_end(end);
}

static void begin_call(struct open_call *open, struct traced_call *call,
                       const CUpti_CallbackData *data)
{
    open->promises = 0;
    open->end = (struct plugin_call_end){ 0 };
    enum call_role role = call->kind->role;
    bool enqueues = role >= CALL_ENQUEUES && role <= CALL_COPIES_AND_WAITS;
    show_begin(call, data, enqueues ? records_link(data->correlationId) : 0);
}

// The calls that are always traced show inside an optional one, and so keep their links.
static __attribute__((noinline)) void on_optional(struct open_call *open, struct traced_call *call,
                                                  const CUpti_CallbackData *data)
{
    enum call_role role = call->kind->role;
    bool is_entry = data->callbackSite == CUPTI_API_ENTER;
    if (is_entry && role == CALL_DESTROYS_EVENT)
        event_set_place(handle_at(data, 0), (struct event_place){ 0 });
    if (is_entry && role == CALL_RESUMES && !open->optional_depth)
        host->set_paused(false);
    if (open->depth || is_asking_driver || !(is_entry || open->optional_depth))
        return;
    bool is_outermost = is_entry ? !open->optional_depth++ : !--open->optional_depth;
    if (is_outermost && shows_all && is_entry)
        show_begin(call, data, 0);
    else if (is_outermost && shows_all)
        show_end(call, data, &(struct plugin_call_end){ 0 });
    if (is_outermost && !is_entry && role == CALL_PAUSES)
        host->set_paused(true);
}

static __attribute__((noinline)) void on_resource(CUpti_CallbackId id,
                                                  const CUpti_ResourceData *data)
{
    bool is_copy = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
    if (!is_copy && id != CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
        queues_forget_handles();
        return;
    }
    const CUpti_GraphData *graph = data->resourceDescriptor;
    uint64_t node = 0, original = 0;
    if (cupti.GetGraphNodeId(graph->node, &node) == CUPTI_SUCCESS &&
        (!is_copy || cupti.GetGraphNodeId(graph->originalNode, &original) == CUPTI_SUCCESS))
        host->graph_node(node, original);
}

void calls_on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void *callback_data)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && !abandoned)
        on_resource(id, callback_data);
    bool in_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    if (abandoned || id >= MAX_CALLBACK_ID || !(in_driver || domain == CUPTI_CB_DOMAIN_RUNTIME_API))
        return;
    struct traced_call *call = in_driver ? &driver_calls[id] : &runtime_calls[id];
    const CUpti_CallbackData *data = callback_data;
    if (!call->kind)
        return;
    struct open_call *open = &this_thread;
    if (call->kind->role < CALL_PLAIN) {
        on_optional(open, call, data);
    } else if (data->callbackSite == CUPTI_API_ENTER) {
        if (!open->depth++)
            begin_call(open, call, data);
        note_entry(open, call->kind->role, data);
    } else if (open->depth) {
        if (in_driver && *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS)
            note_success(open, call, data);
        if (!--open->depth)
            show_end(call, data, &open->end);
    }
}
