// --instructions: CUPTI rewrites each kernel that is launched while it is enabled, to count.
#include "plugins/counters/collector.h"

#include <stdatomic.h>

enum {
    MAX_DEVICES = 256
};

static const char *const metric_names[INSTRUCTION_COUNTER_COUNT] = {
    [COUNTER_EXECUTED] = "smsp__sass_inst_executed",
    [COUNTER_ACTIVE_LANES] = "smsp__sass_thread_inst_executed",
    [COUNTER_PREDICATE_TRUE] = "smsp__sass_thread_inst_executed_pred_on",
};

struct counting {
    CUcontext context;
    uint32_t device;
    CUpti_SassMetrics_Config metrics[INSTRUCTION_COUNTER_COUNT];
    bool is_enabled;
    // A graph is rewritten when it is instantiated. If CUPTI has been enabled or disabled since,
    // its launch gives wrong counts, and can give wrong results. So it stays enabled for good.
    bool has_graphs;
};

// A device has one configuration, which spoils the results of any context but the one that set it.
// Once that context is destroyed, CUPTI 13.0 refuses to set another.
static atomic_bool is_taken[MAX_DEVICES];

static bool configure(struct counting *counting)
{
    CUpti_Profiler_Initialize_Params profiler = {
        .structSize = CUpti_Profiler_Initialize_Params_STRUCT_SIZE
    };
    CUpti_Device_GetChipName_Params chip = { .structSize =
                                                 CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                             .deviceIndex = counting->device };
    if (!CUPTI_CALL(ProfilerInitialize, &profiler) || !CUPTI_CALL(DeviceGetChipName, &chip))
        return false;
    for (size_t i = 0; i < INSTRUCTION_COUNTER_COUNT; i++) {
        CUpti_SassMetrics_GetProperties_Params properties = {
            .structSize = CUpti_SassMetrics_GetProperties_Params_STRUCT_SIZE,
            .pChipName = chip.pChipName,
            .pMetricName = metric_names[i],
        };
        if (!CUPTI_CALL(SassMetricsGetProperties, &properties))
            return false;
        counting->metrics[i].metricId = properties.metric.metricId;
        counting->metrics[i].outputGranularity = CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU;
    }
    CUpti_SassMetricsSetConfig_Params config = {
        .structSize = CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE,
        .numOfMetricConfig = INSTRUCTION_COUNTER_COUNT,
        .pConfigs = counting->metrics,
        .deviceIndex = counting->device,
    };
    return CUPTI_CALL(SassMetricsSetConfig, &config);
}

static void *create(CUcontext context, uint32_t device)
{
    if (atomic_exchange(&is_taken[device % MAX_DEVICES], true)) {
        inspect_notice("instructions are counted in only one context of each GPU, and not after "
                       "it is reset");
        return NULL;
    }
    struct counting *counting = library_allocated(malloc(sizeof(*counting)));
    if (!counting)
        return NULL;
    *counting = (struct counting){ .context = context, .device = device };
    if (configure(counting))
        return counting;
    is_taken[device % MAX_DEVICES] = false;
    free(counting);
    return NULL;
}

static bool enable(struct counting *counting)
{
    CUpti_SassMetricsEnable_Params params = {
        .structSize = CUpti_SassMetricsEnable_Params_STRUCT_SIZE,
        .ctx = counting->context,
        .enableLazyPatching = true,
    };
    counting->is_enabled = counting->is_enabled || CUPTI_CALL(SassMetricsEnable, &params);
    return counting->is_enabled;
}

static CUptiResult disable(struct counting *counting)
{
    CUpti_SassMetricsDisable_Params params = {
        .structSize = CUpti_SassMetricsDisable_Params_STRUCT_SIZE,
        .ctx = counting->context,
    };
    counting->is_enabled = false;
    return cupti.SassMetricsDisable(&params);
}

static void add_record(const struct counting *counting, const CUpti_SassMetrics_Data *record,
                       size_t value_count, struct tally *tally)
{
    for (size_t i = 0; i < value_count; i++) {
        CUpti_SassMetrics_InstanceValue value = record->pInstanceValues[i];
        for (uint32_t counter = 0; counter < INSTRUCTION_COUNTER_COUNT; counter++)
            if (value.metricId == counting->metrics[counter].metricId)
                tally_add(tally, record->cubinCrc, record->functionName,
                          (struct counters_row){ record->pcOffset, counter, value.value });
    }
}

// CUPTI gives each record a copy of the name, a megabyte for a large kernel's launch, and forgets
// it. Its header does not promise that, so names that are shared are left alone.
static void free_names(const CUpti_SassMetrics_Data *records, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (records[i].functionName == records[i - 1].functionName)
            return;
    for (size_t i = 0; i < count && count > 1; i++)
        free((char *)records[i].functionName);
}

// Takes all that was counted since the last time. With no tally, it is dropped.
static bool flush(struct counting *counting, struct tally *tally)
{
    CUpti_SassMetricsGetDataProperties_Params sizes = {
        .structSize = CUpti_SassMetricsGetDataProperties_Params_STRUCT_SIZE,
        .ctx = counting->context,
    };
    if (!CUPTI_CALL(SassMetricsGetDataProperties, &sizes))
        return false;
    size_t count = sizes.numOfPatchedInstructionRecords, value_count = sizes.numOfInstances;
    if (!count)
        return true;
    CUpti_SassMetrics_InstanceValue *values;
    CUpti_SassMetrics_Data *records =
        library_allocated(calloc(count, sizeof(*records) + value_count * sizeof(*values)));
    if (!records)
        return false;
    values = (void *)(records + count);
    for (size_t i = 0; i < count; i++) {
        records[i].structSize = sizeof(*records);
        records[i].pInstanceValues = values + i * value_count;
    }
    CUpti_SassMetricsFlushData_Params params = {
        .structSize = CUpti_SassMetricsFlushData_Params_STRUCT_SIZE,
        .ctx = counting->context,
        .numOfPatchedInstructionRecords = count,
        .numOfInstances = value_count,
        .pMetricsData = records,
    };
    bool is_flushed = CUPTI_CALL(SassMetricsFlushData, &params);
    for (size_t i = 0; is_flushed && tally && i < count; i++)
        add_record(counting, &records[i], value_count, tally);
    if (is_flushed)
        free_names(records, count);
    free(records);
    return is_flushed;
}

static bool expect_graph(void *state)
{
    struct counting *counting = state;
    counting->has_graphs = true;
    return enable(counting);
}

static bool begin(void *state)
{
    struct counting *counting = state;
    return counting->is_enabled ? flush(counting, NULL) : enable(counting);
}

static bool end(void *state, struct tally *tally)
{
    struct counting *counting = state;
    bool is_flushed = flush(counting, tally);
    if (counting->has_graphs)
        return is_flushed;
    CUptiResult result = disable(counting);
    return is_flushed && library_check(result, "cuptiSassMetricsDisable");
}

static void destroy(void *state)
{
    struct counting *counting = state;
    if (counting->is_enabled)
        disable(counting);
    CUpti_SassMetricsUnsetConfig_Params config = {
        .structSize = CUpti_SassMetricsUnsetConfig_Params_STRUCT_SIZE,
        .deviceIndex = counting->device,
    };
    cupti.SassMetricsUnsetConfig(&config);
    free(counting);
}

const struct collector sass_metrics = {
    INSPECTION_INSTRUCTIONS, create, expect_graph, begin, end, destroy
};
