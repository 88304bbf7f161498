#include "plugins/counters/graphs.h"

#include <pthread.h>
#include <search.h>

struct node {
    CUgraphNode handle;
    bool is_disabled;
    struct kernel_launch kernel;
};

struct graph {
    CUgraphExec executable;
    CUcontext context;
    struct node *nodes; // only kernels
    size_t count, capacity;
    size_t last_found; // programs tend to update their nodes in order
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

static int compare_graphs(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const struct graph *)a)->executable;
    uintptr_t right = (uintptr_t)((const struct graph *)b)->executable;
    return (left > right) - (left < right);
}

static struct graph *find_graph(CUgraphExec executable)
{
    pthread_mutex_lock(&mutex);
    struct graph **found =
        tfind(&(struct graph){ .executable = executable }, &tree, compare_graphs);
    struct graph *graph = found ? *found : NULL;
    pthread_mutex_unlock(&mutex);
    return graph;
}

static struct graph *add_graph(CUgraphExec executable, CUcontext context)
{
    struct graph *graph = library_allocated(malloc(sizeof(*graph)));
    if (!graph)
        return NULL;
    *graph = (struct graph){ .executable = executable, .context = context };
    pthread_mutex_lock(&mutex);
    bool is_added = library_allocated(tsearch(graph, &tree, compare_graphs));
    pthread_mutex_unlock(&mutex);
    if (is_added)
        return graph;
    free(graph);
    return NULL;
}

static struct kernel_launch describe(const CUDA_KERNEL_NODE_PARAMS *params)
{
    // Programs may put a CUkernel in the place of a CUfunction.
    const char *name = NULL;
    if (!params->func || driver.FuncGetName(&name, params->func))
        driver.KernelGetName(&name, params->func ? (CUkernel)params->func : params->kern);
    return (struct kernel_launch){
        .name = name_of(name ? name : "unknown")->text,
        .launch = { .grid = { params->gridDimX, params->gridDimY, params->gridDimZ },
                    .block = { params->blockDimX, params->blockDimY, params->blockDimZ },
                    .is_from_graph = true },
    };
}

// Nodes before `known_count` come from an earlier definition. The program goes on using their
// handles, and an update leaves them disabled.
static void add_kernel(struct graph *graph, size_t known_count, CUgraphNode handle)
{
    CUDA_KERNEL_NODE_PARAMS params = { 0 };
    driver.GraphKernelNodeGetParams_v2(handle, &params);
    if (graph->count == graph->capacity) {
        size_t capacity = 2 * graph->capacity + 8;
        void *nodes = realloc(graph->nodes, capacity * sizeof(*graph->nodes));
        library_allocated(nodes);
        if (!nodes)
            return;
        graph->nodes = nodes;
        graph->capacity = capacity;
    }
    if (graph->count >= known_count)
        graph->nodes[graph->count] = (struct node){ .handle = handle };
    graph->nodes[graph->count++].kernel = describe(&params);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests its graphs
static void add_kernels(struct graph *graph, size_t known_count, CUgraph source)
{
    size_t count = 0;
    if (driver.GraphGetNodes(source, NULL, &count) || !count)
        return;
    CUgraphNode *handles = library_allocated(calloc(count, sizeof(CUgraphNode)));
    if (!handles || driver.GraphGetNodes(source, handles, &count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        CUgraph child;
        if (driver.GraphNodeGetType(handles[i], &type))
            continue;
        if (type == CU_GRAPH_NODE_TYPE_KERNEL)
            add_kernel(graph, known_count, handles[i]);
        else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            inspect_notice("a graph has a conditional node, whose kernels CUDA does not list: "
                           "they cannot be selected, and their launches are not counted");
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 !driver.GraphChildGraphNodeGetGraph(handles[i], &child))
            add_kernels(graph, known_count, child);
    }
    free(handles);
}

void graphs_define(CUgraphExec executable, CUgraph source, CUcontext context)
{
    struct graph *graph = find_graph(executable);
    if (!graph && !(graph = add_graph(executable, context)))
        return;
    size_t known_count = graph->count;
    graph->count = 0;
    add_kernels(graph, known_count, source);
}

void graphs_forget(CUgraphExec executable)
{
    struct graph *graph = find_graph(executable);
    if (!graph)
        return;
    pthread_mutex_lock(&mutex);
    tdelete(graph, &tree, compare_graphs);
    pthread_mutex_unlock(&mutex);
    free(graph->nodes);
    free(graph);
}

static struct node *find_node(CUgraphExec executable, CUgraphNode handle)
{
    struct graph *graph = find_graph(executable);
    for (size_t i = 0; graph && i < graph->count; i++) {
        size_t at = (graph->last_found + i) % graph->count;
        if (graph->nodes[at].handle == handle)
            return &graph->nodes[graph->last_found = at];
    }
    return NULL;
}

void graphs_set_kernel(CUgraphExec executable, CUgraphNode handle,
                       const CUDA_KERNEL_NODE_PARAMS *params)
{
    struct node *node = find_node(executable, handle);
    if (node)
        node->kernel = describe(params);
}

void graphs_set_enabled(CUgraphExec executable, CUgraphNode handle, bool is_enabled)
{
    struct node *node = find_node(executable, handle);
    if (node)
        node->is_disabled = !is_enabled;
}

struct kernel_launch *graphs_list(CUgraphExec executable, CUcontext *ret_context, size_t *ret_count)
{
    struct graph *graph = find_graph(executable);
    *ret_count = 0;
    if (!graph || !graph->count)
        return NULL;
    *ret_context = graph->context;
    struct kernel_launch *launches = library_allocated(calloc(graph->count, sizeof(*launches)));
    for (size_t i = 0; launches && i < graph->count; i++)
        if (!graph->nodes[i].is_disabled)
            launches[(*ret_count)++] = graph->nodes[i].kernel;
    return launches;
}
