// Usage: counted CASE
// Launches kernels on counters_double.c. Their numbers of blocks are different powers of two, so
// that a count tells which launches it covers. Prints what became of the program.
#include "counters_double.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FIRST (&double_kernels[0])
#define SECOND (&double_kernels[1])
#define ENTER(name, params) double_call(CUPTI_DRIVER_TRACE_CBID_##name, params, NULL, NULL)
#define LEAVE(name, params) double_call(CUPTI_DRIVER_TRACE_CBID_##name, params, NULL, &success)

static const CUresult success = CUDA_SUCCESS;

// With no blocks it is refused.
static void launch_on(CUstream stream, struct double_kernel *kernel, unsigned blocks)
{
    cuLaunchKernel_params params = { NULL, blocks, 1, 1, 32, 1, 1, .hStream = stream };
    CUresult result = blocks ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    double_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &params, kernel->name, NULL);
    if (blocks && !(stream && stream == double_state.capturing))
        double_run(kernel, blocks);
    double_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &params, kernel->name, &result);
}

static void launch(struct double_kernel *kernel, unsigned blocks)
{
    launch_on(NULL, kernel, blocks);
}

static void instantiate(struct double_graph *graph)
{
    CUgraphExec executable = (CUgraphExec)graph;
    cuGraphInstantiateWithFlags_params params = { &executable, (CUgraph)graph, 0 };
    ENTER(cuGraphInstantiateWithFlags, &params);
    double_state.has_graph = true;
    LEAVE(cuGraphInstantiateWithFlags, &params);
}

static void run_graph(const struct double_graph *graph) // NOLINT(misc-no-recursion)
{
    for (const struct double_node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->child)
            run_graph(node->child);
        else if (!node->is_disabled)
            double_run(node->kernel, node->blocks);
}

static void launch_graph(struct double_graph *graph)
{
    cuGraphLaunch_params params = { (CUgraphExec)graph, NULL };
    ENTER(cuGraphLaunch, &params);
    run_graph(graph);
    LEAVE(cuGraphLaunch, &params);
}

static void stream(void)
{
    launch(FIRST, 1);
    launch(SECOND, 2);
    launch(FIRST, 4);
    CUlaunchConfig config = { 8, 1, 1, 32, 1, 1, .hStream = NULL };
    cuLaunchKernelEx_params params = { .config = &config };
    double_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz, &params, "first", NULL);
    double_run(FIRST, 8);
    double_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz, &params, "first", &success);
}

static void graph(void)
{
    struct double_graph child = { 1, { { .kernel = SECOND, .blocks = 4 } } };
    struct double_graph graph = { 2, { { .kernel = FIRST, .blocks = 2 }, { .child = &child } } };
    launch(FIRST, 1);
    instantiate(&graph);
    launch_graph(&graph);
    launch(FIRST, 8);

    graph.nodes[0].blocks = 16;
    cuGraphExecUpdate_v2_params update = { (CUgraphExec)&graph, (CUgraph)&graph, NULL };
    ENTER(cuGraphExecUpdate_v2, &update);
    LEAVE(cuGraphExecUpdate_v2, &update);
    child.nodes[0].is_disabled = true;
    cuGraphNodeSetEnabled_params disable = { (CUgraphExec)&graph, (CUgraphNode)child.nodes, 0 };
    ENTER(cuGraphNodeSetEnabled, &disable);
    LEAVE(cuGraphNodeSetEnabled, &disable);
    launch_graph(&graph);

    cuGraphExecDestroy_params destroy = { (CUgraphExec)&graph };
    ENTER(cuGraphExecDestroy, &destroy);
    LEAVE(cuGraphExecDestroy, &destroy);
}

static void twice_in_a_graph(void)
{
    struct double_graph graph = {
        2, { { .kernel = FIRST, .blocks = 1 }, { .kernel = FIRST, .blocks = 2 } }
    };
    instantiate(&graph);
    launch_graph(&graph);
}

static void namesakes_in_a_graph(void)
{
    *SECOND = (struct double_kernel){ .name = FIRST->name, .module = 1 };
    struct double_graph graph = {
        2, { { .kernel = FIRST, .blocks = 1 }, { .kernel = SECOND, .blocks = 2 } }
    };
    instantiate(&graph);
    launch_graph(&graph);
}

static cuStreamEndCapture_params captured = { .hStream = (CUstream)&captured };

static void begin_capture(void)
{
    ENTER(cuStreamBeginCapture_v2, &captured);
    double_state.capturing = captured.hStream;
    LEAVE(cuStreamBeginCapture_v2, &captured);
}

static void end_capture(void)
{
    ENTER(cuStreamEndCapture, &captured);
    double_state.capturing = NULL;
    CUresult result =
        double_state.is_capture_spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
    double_call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, &captured, NULL, &result);
}

static void capture(void)
{
    launch(FIRST, 1);
    begin_capture();
    launch_on(captured.hStream, FIRST, 2);
    launch(FIRST, 4);
    end_capture();
    launch(FIRST, 8);
}

static struct double_graph small_graph = { 1, { { .kernel = FIRST, .blocks = 16 } } };

static void capture_after_a_graph(void)
{
    instantiate(&small_graph);
    capture();
}

static void instantiate_amid_capture(void)
{
    launch(FIRST, 1);
    begin_capture();
    instantiate(&small_graph);
    end_capture();
    launch_graph(&small_graph);
}

static void *launch_many(void *unused)
{
    for (int i = 0; i < 100; i++)
        launch(FIRST, 1);
    return unused;
}

static void launch_beside_capture(void)
{
    instantiate(&small_graph);
    begin_capture();
    pthread_t thread;
    pthread_create(&thread, NULL, launch_many, NULL);
    usleep(50 * 1000);
    end_capture();
    pthread_join(thread, NULL);
}

static void capture_awaits_launches(void)
{
    begin_capture();
    pthread_t thread;
    pthread_create(&thread, NULL, launch_many, NULL);
    pthread_join(thread, NULL);
    end_capture();
    launch(FIRST, 2);
}

static void *end_and_begin_capture(void *unused)
{
    end_capture();
    begin_capture();
    return unused;
}

static void *end_capture_soon(void *unused)
{
    usleep(50 * 1000);
    end_capture();
    return unused;
}

static void capture_changes_threads(void)
{
    instantiate(&small_graph);
    begin_capture();
    pthread_t thread;
    pthread_create(&thread, NULL, end_and_begin_capture, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, end_capture_soon, NULL);
    launch(FIRST, 1);
    pthread_join(thread, NULL);
}

static void reset_amid_capture(void)
{
    begin_capture();
    double_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
    double_state.capturing = NULL;
    launch(FIRST, 2);
}

static void reset(void)
{
    launch(FIRST, 1);
    double_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
    launch(FIRST, 2);
}

static void contexts(void)
{
    launch(FIRST, 1);
    double_state.context = (CUcontext)FIRST;
    launch(FIRST, 2);
}

static void fail(void)
{
    launch(FIRST, 0);
    launch(FIRST, 1);
    double_state.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    launch(FIRST, 2);
    launch(FIRST, 4);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = { { "stream", stream },
                  { "graph", graph },
                  { "twice", twice_in_a_graph },
                  { "capture", capture },
                  { "graph-capture", capture_after_a_graph },
                  { "capture-instantiate", instantiate_amid_capture },
                  { "beside", launch_beside_capture },
                  { "awaits", capture_awaits_launches },
                  { "handover", capture_changes_threads },
                  { "capture-reset", reset_amid_capture },
                  { "reset", reset },
                  { "fail", fail },
                  { "contexts", contexts },
                  { "namesakes", namesakes_in_a_graph } };
    double_inject();
    errno = EDOM;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
        if (argc > 1 && !strcmp(argv[1], cases[i].name))
            cases[i].run();
    printf("%s rewritten=%u period=%u spoilt=%d\n",
           double_state.is_broken || errno != EDOM ? "wrong" : "ok", double_state.rewritten_count,
           double_state.period_power, double_state.is_capture_spoilt);
    return 0;
}
