// Stands in for the driver and for CUPTI's counters, and behaves as they did on an H100.
//
// A kernel has INSTRUCTIONS instructions, 1,500 of them so that its counters take several records.
// Each block runs each once with 32 lanes, 16 of them enabled, and is sampled once at each.
// With REFUSE=FUNCTION and REFUSE_WITH=NUMBER, that function of CUPTI gives that result.
#include "counters_double.h"

#include <cupti_pcsampling.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    INSTRUCTIONS = 1500,
    METRICS = 3,
    CHECKSUM = 77,
    MAX_ID = 2048,
};

struct double_kernel double_kernels[DOUBLE_KERNELS] = { { .name = "first" }, { .name = "second" } };
struct double_state double_state = { .context = (CUcontext)&double_state };

static CUpti_CallbackFunc callback;
static bool is_enabled[CUPTI_CB_DOMAIN_SIZE];
static bool is_configured, was_configured, is_sampling;
static size_t next_sample;

#define NAMED(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name
static const char *const call_names[MAX_ID] = {
    NAMED(cuLaunchKernel),     NAMED(cuLaunchKernelEx_ptsz),       NAMED(cuStreamBeginCapture_v2),
    NAMED(cuStreamEndCapture), NAMED(cuGraphInstantiateWithFlags), NAMED(cuGraphLaunch),
    NAMED(cuGraphExecDestroy), NAMED(cuGraphNodeSetEnabled),       NAMED(cuGraphExecUpdate_v2),
};

static CUptiResult result_of(const char *function)
{
    const char *refused = getenv("REFUSE"), *result = getenv("REFUSE_WITH");
    return refused && result && !strcmp(refused, function) ? (CUptiResult)strtol(result, NULL, 10)
                                                           : CUPTI_SUCCESS;
}

void double_inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (path)
        ((int (*)(void))dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
}

void double_call(CUpti_CallbackId id, const void *parameters, const char *symbol,
                 const CUresult *result)
{
    CUpti_CallbackData data = { .callbackSite = result ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                                .functionName = call_names[id],
                                .functionParams = parameters,
                                .functionReturnValue = (void *)result,
                                .symbolName = symbol,
                                .context = double_state.context };
    if (is_enabled[CUPTI_CB_DOMAIN_DRIVER_API])
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void double_resource(CUpti_CallbackId id, void *descriptor)
{
    CUpti_ResourceData data = { .context = double_state.context, .resourceDescriptor = descriptor };
    if (is_enabled[CUPTI_CB_DOMAIN_RESOURCE])
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void double_run(struct double_kernel *kernel, unsigned blocks)
{
    double_state.rewritten_count += double_state.is_counting;
    double_state.is_capture_spoilt |= double_state.is_counting && double_state.capturing;
    if (double_state.is_counting || is_sampling)
        kernel->measured_blocks += blocks;
}

// The driver. A function is a double_kernel, a graph a double_graph and a node a double_node.

CUresult cuCtxSynchronize(void)
{
    double_state.is_broken |= double_state.capturing != NULL;
    return double_state.fault;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    *status = stream && stream == double_state.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                         : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    *name = ((struct double_kernel *)function)->name;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return cuFuncGetName(name, (CUfunction)kernel);
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count)
{
    struct double_graph *graph = (struct double_graph *)handle;
    *count = graph->count;
    for (size_t i = 0; nodes && i < graph->count; i++)
        nodes[i] = (CUgraphNode)&graph->nodes[i];
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type =
        ((struct double_node *)node)->child ? CU_GRAPH_NODE_TYPE_GRAPH : CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
    *graph = (CUgraph)((struct double_node *)node)->child;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS *params)
{
    struct double_node *node = (struct double_node *)handle;
    *params = (CUDA_KERNEL_NODE_PARAMS){ .func = (CUfunction)node->kernel,
                                         .gridDimX = node->blocks,
                                         .gridDimY = 1,
                                         .gridDimZ = 1,
                                         .blockDimX = 32,
                                         .blockDimY = 1,
                                         .blockDimZ = 1 };
    return CUDA_SUCCESS;
}

// CUPTI.

#define ONLY_CHECKS(name, type)                                                                    \
    CUptiResult name(__typeof__(type) *params)                                                     \
    {                                                                                              \
        (void)params;                                                                              \
        return result_of(__func__);                                                                \
    }

ONLY_CHECKS(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params)
ONLY_CHECKS(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params)
ONLY_CHECKS(cuptiPCSamplingEnable, CUpti_PCSamplingEnableParams)
ONLY_CHECKS(cuptiPCSamplingDisable, CUpti_PCSamplingDisableParams)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *data)
{
    (void)data;
    *subscriber = NULL;
    callback = function;
    return result_of(__func__);
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    (void)subscriber;
    is_enabled[domain] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API ? call_names[id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    static char number[32];
    snprintf(number, sizeof(number), "error %d", (int)result);
    *text = number;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    (void)context;
    *device = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *params)
{
    params->cubinCrc = CHECKSUM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *params)
{
    // A metric's id is its value for one block.
    params->metric.metricId = strstr(params->pMetricName, "pred_on")  ? 16
                              : strstr(params->pMetricName, "thread") ? 32
                                                                      : 1;
    return result_of(__func__);
}

// Gives an error if the flag has that value already.
static CUptiResult toggle(const char *function, bool *flag, bool value)
{
    CUptiResult result = *flag == value ? CUPTI_ERROR_INVALID_OPERATION : result_of(function);
    if (!result)
        *flag = value;
    return result;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *params)
{
    (void)params;
    if (was_configured)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    was_configured = true;
    return toggle(__func__, &is_configured, true);
}

CUptiResult cuptiSassMetricsUnsetConfig(CUpti_SassMetricsUnsetConfig_Params *params)
{
    (void)params;
    return toggle(__func__, &is_configured, false);
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *params)
{
    (void)params;
    double_state.is_broken |= double_state.has_graph;
    return toggle(__func__, &double_state.is_counting, true);
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *params)
{
    (void)params;
    double_state.is_broken |= double_state.has_graph;
    return toggle(__func__, &double_state.is_counting, false);
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *params)
{
    params->numOfInstances = 1;
    for (size_t i = 0; i < DOUBLE_KERNELS; i++)
        if (double_kernels[i].measured_blocks)
            params->numOfPatchedInstructionRecords += (size_t)METRICS * INSTRUCTIONS;
    return result_of(__func__);
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *params)
{
    static const uint64_t ids[METRICS] = { 1, 32, 16 };
    CUpti_SassMetrics_Data *record = params->pMetricsData;
    if (result_of(__func__))
        return result_of(__func__);
    for (size_t kernel = 0; kernel < DOUBLE_KERNELS; kernel++) {
        uint64_t blocks = double_kernels[kernel].measured_blocks;
        for (uint32_t i = 0; blocks && i < METRICS * INSTRUCTIONS; i++, record++) {
            uint64_t id = ids[i / INSTRUCTIONS];
            record->cubinCrc = CHECKSUM + double_kernels[kernel].module;
            record->functionName = strdup(double_kernels[kernel].name);
            record->pcOffset = 16 * (i % INSTRUCTIONS);
            record->pInstanceValues[0] = (CUpti_SassMetrics_InstanceValue){ id, id * blocks };
        }
        double_kernels[kernel].measured_blocks = 0;
    }
    return CUPTI_SUCCESS;
}

static const char *const reasons[] = {
    "smsp__pcsamp_sample_count",
    "smsp__pcsamp_warps_issue_stalled_barrier_not_issued",
    "smsp__pcsamp_warps_issue_stalled_barrier",
    "smsp__pcsamp_warps_issue_stalled_for_a_new_reason",
};

enum {
    REASONS = sizeof(reasons) / sizeof(*reasons),
    FIRST_REASON = 10,
};

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *params)
{
    *params->numStallReasons = REASONS;
    return result_of(__func__);
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *params)
{
    for (uint32_t i = 0; i < REASONS; i++) {
        params->stallReasonIndex[i] = FIRST_REASON + i;
        snprintf(params->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s", reasons[i]);
    }
    return result_of(__func__);
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *params)
{
    for (size_t i = 0; i < params->numAttributes; i++) {
        CUpti_PCSamplingConfigurationInfo *info = &params->pPCSamplingConfigurationInfo[i];
        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
            double_state.period_power = info->attributeData.samplingPeriodData.samplingPeriod;
    }
    return result_of(__func__);
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams *params)
{
    (void)params;
    return toggle(__func__, &is_sampling, true);
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams *params)
{
    (void)params;
    return toggle(__func__, &is_sampling, false);
}

// Gives every reason for each instruction, and drops 7 samples at the shortest period.
CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *params)
{
    CUpti_PCSamplingData *data = params->pcSamplingData;
    struct double_kernel *kernel = &double_kernels[!double_kernels[0].measured_blocks];
    data->totalNumPcs = 0;
    data->droppedSamples =
        kernel->measured_blocks && !next_sample && double_state.period_power == 5 ? 7 : 0;
    while (kernel->measured_blocks && data->totalNumPcs < data->collectNumPcs) {
        CUpti_PCSamplingPCData *instruction = &data->pPcData[data->totalNumPcs++];
        instruction->cubinCrc = CHECKSUM + kernel->module;
        instruction->functionName = (char *)kernel->name;
        instruction->pcOffset = 16 * next_sample++;
        instruction->stallReasonCount = REASONS;
        for (uint32_t i = 0; i < REASONS; i++)
            instruction->stallReason[i] =
                (CUpti_PCSamplingStallReason){ FIRST_REASON + i, kernel->measured_blocks };
        if (next_sample == INSTRUCTIONS)
            next_sample = kernel->measured_blocks = 0;
    }
    return result_of(__func__);
}
