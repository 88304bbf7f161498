// The plugin's life: the CUDA driver starts it, and then calls it for each context, module and
// launch.
#include "plugins/injected.h"
#include "plugins/patch/collector.h"
#include "plugins/patch/graph_nodes.h"
#include "plugins/patch/modules.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

static const struct {
    unsigned inspect_modes;
    const struct patch_mode *mode;
} modes[] = {
    { INSPECT_MEMORY, &memory_mode },
    { INSPECT_TRACE | INSPECT_RACES, &stream_mode },
    { INSPECT_HANG, &hang_mode },
    { INSPECT_SHAKE, &shake_mode },
};

struct context {
    struct context *next;
    struct patch_context *patched;
    struct modules modules;
    struct graph_table *graph_tables;
};

static const struct patch_mode *mode;
static bool is_fork;
// Callbacks come with the driver's locks held, and call into the driver. So loads and launches
// never wait for each other, nor does the collector for either.
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER, launching = PTHREAD_MUTEX_INITIALIZER;
// For the lists of contexts and modules. It is never held over a call to the driver.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts;

static struct context **find_context(CUcontext handle)
{
    struct context **link = &contexts;
    while (*link && (*link)->patched->handle != handle)
        link = &(*link)->next;
    return link;
}

static void on_context_created(const void *argument)
{
    const Sanitizer_ResourceContextData *data = argument;
    struct context *context = calloc(1, sizeof(*context));
    if (!context || !(context->patched = collector_open(data->context))) {
        free(context);
        return;
    }
    pthread_mutex_lock(&mutex);
    context->next = contexts;
    contexts = context;
    pthread_mutex_unlock(&mutex);
}

static void on_context_ending(const void *argument)
{
    const Sanitizer_ResourceContextData *data = argument;
    pthread_mutex_lock(&mutex);
    struct context **link = find_context(data->context), *context = *link;
    if (context)
        *link = context->next;
    pthread_mutex_unlock(&mutex);
    if (!context)
        return;
    collector_close(context->patched);
    modules_deinit(&context->modules);
    graph_tables_free(context->graph_tables);
    free(context);
}

static void on_module_loaded(const void *argument)
{
    const Sanitizer_ResourceModuleData *data = argument;
    pthread_mutex_lock(&mutex);
    struct context *context = *find_context(data->context);
    pthread_mutex_unlock(&mutex);
    if (!context || !host->recording())
        return;
    pthread_mutex_lock(&loading);
    struct module *module = modules_patch(&context->modules, mode, data);
    pthread_mutex_unlock(&loading);
    if (!module)
        return;
    pthread_mutex_lock(&mutex);
    modules_add(&context->modules, module);
    pthread_mutex_unlock(&mutex);
}

static void on_module_unloading(const void *argument)
{
    const Sanitizer_ResourceModuleData *data = argument;
    pthread_mutex_lock(&mutex);
    struct context *context = *find_context(data->context);
    if (context)
        modules_unload(&context->modules, data->module);
    pthread_mutex_unlock(&mutex);
}

// Returns the patches' first argument.
static void *begin(struct patch_kernel *kernel, const Sanitizer_LaunchData *data,
                   Sanitizer_StreamHandle stream, uint64_t number, bool is_from_graph)
{
    struct patch_launch *launch = kernel ? collector_begin(kernel) : NULL;
    if (!launch)
        return NULL;
    struct inspect_launch announced = {
        .function = kernel->function,
        .number = number,
        .grid = { data->gridDim_x, data->gridDim_y, data->gridDim_z },
        .block = { data->blockDim_x, data->blockDim_y, data->blockDim_z },
        .device = (uint32_t)data->device,
        .is_from_graph = is_from_graph,
    };
    launch->id = inspect_announce_launch(&announced);
    launch->number = number;
    memcpy(launch->grid, announced.grid, sizeof(launch->grid));
    memcpy(launch->block, announced.block, sizeof(launch->block));
    launch->stream = stream;
    return mode->begin(launch);
}

static void launch_kernel(const Sanitizer_LaunchData *data, Sanitizer_StreamHandle stream,
                          bool is_from_graph)
{
    uint64_t number = data->functionName ? inspect_count_launch(data->functionName) : 0;
    pthread_mutex_lock(&mutex);
    // A green context launches from the modules of its parent.
    struct context *context = contexts;
    struct module *module = NULL;
    while (context && !(module = modules_find(&context->modules, data->module)))
        context = context->next;
    pthread_mutex_unlock(&mutex);
    if (module) {
        pthread_mutex_lock(&launching);
        struct patch_kernel *kernel =
            number ? modules_kernel(&context->modules, module, context->patched, data) : NULL;
        void *argument = begin(kernel, data, stream, number, is_from_graph);
        if (is_from_graph)
            argument = graph_tables_set(&context->graph_tables, context->patched->handle, stream,
                                        data->gridId, argument);
        sanitizer_check(
            sanitizer.SetLaunchCallbackData(data->hLaunch, data->function, stream, argument),
            "sanitizerSetLaunchCallbackData");
        pthread_mutex_unlock(&launching);
    } else if (number && !sanitizer_has_failed) {
        inspect_notice("some kernels run uninspected: the driver did not show their modules");
    }
}

static void on_launch_begin(const void *argument)
{
    const Sanitizer_LaunchData *data = argument;
    launch_kernel(data, data->hStream, false);
}

static void on_launch_end(const void *argument)
{
    const Sanitizer_LaunchData *data = argument;
    collector_submit(data->hStream);
}

static void on_node_begin(const void *argument)
{
    const Sanitizer_GraphNodeLaunchData *data = argument;
    if (data->nodeType == CU_GRAPH_NODE_TYPE_KERNEL && !data->isGraphUpload)
        launch_kernel(&data->launchData, data->launchData.hApiStream, true);
}

static void on_graph_end(const void *argument)
{
    const Sanitizer_GraphLaunchData *data = argument;
    collector_submit(data->hStream);
}

static void on_synchronized(const void *argument)
{
    (void)argument;
    collector_catch_up();
}

#define CALLBACK(domain, id, handle)                                                               \
    {                                                                                              \
        SANITIZER_CB_DOMAIN_##domain, SANITIZER_CBID_##domain##_##id, handle                       \
    }

static const struct callback {
    Sanitizer_CallbackDomain domain;
    Sanitizer_CallbackId id;
    void (*handle)(const void *data);
} callbacks[] = {
    CALLBACK(LAUNCH, END, on_launch_end),
    CALLBACK(GRAPHS, LAUNCH_END, on_graph_end),
    CALLBACK(LAUNCH, BEGIN, on_launch_begin),
    CALLBACK(GRAPHS, NODE_LAUNCH_BEGIN, on_node_begin),
    CALLBACK(SYNCHRONIZE, STREAM_SYNCHRONIZED, on_synchronized),
    CALLBACK(SYNCHRONIZE, CONTEXT_SYNCHRONIZED, on_synchronized),
    CALLBACK(RESOURCE, MODULE_UNLOAD_STARTING, on_module_unloading),
    CALLBACK(RESOURCE, MODULE_LOADED, on_module_loaded),
    CALLBACK(RESOURCE, CONTEXT_DESTROY_STARTING, on_context_ending),
    // Last, so that nothing is patched unless all the others could be enabled.
    CALLBACK(RESOURCE, CONTEXT_CREATION_FINISHED, on_context_created),
};

enum {
    CALLBACK_COUNT = sizeof(callbacks) / sizeof(*callbacks)
};

static void on_callback(void *unused, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (is_fork || is_own_call)
        return;
    int saved_errno = errno;
    is_own_call = true;
    for (size_t i = 0; i < CALLBACK_COUNT; i++)
        if (callbacks[i].domain == domain && callbacks[i].id == id)
            callbacks[i].handle(data);
    is_own_call = false;
    errno = saved_errno;
}

// A fork has no collector, and cannot use CUDA.
static void note_fork(void)
{
    is_fork = true;
}

static void close_at_exit(void)
{
    if (!is_fork)
        collector_close_all();
}

void injection_start(void)
{
    if (!inspect_init())
        return;
    for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
        if (inspect_settings.modes & modes[i].inspect_modes)
            mode = modes[i].mode;
    if (!mode || !sanitizer_open(on_callback) || (mode->start && !mode->start()) ||
        !collector_start(mode))
        return;
    pthread_atfork(NULL, NULL, note_fork);
    atexit(close_at_exit);
    for (const struct callback *each = callbacks; each < callbacks + CALLBACK_COUNT; each++)
        if (!sanitizer_check(
                sanitizer.EnableCallback(1, sanitizer.subscriber, each->domain, each->id),
                "sanitizerEnableCallback"))
            return;
}
