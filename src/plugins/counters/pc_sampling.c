// --stalls: at each period, every multiprocessor notes where one warp is and what holds it up.
#include "plugins/counters/collector.h"

#define REASON_PREFIX "smsp__pcsamp_warps_issue_stalled_"

enum {
    MAX_REASONS = 128,
    BUFFER_INSTRUCTIONS = 1024,
};

struct buffer {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingPCData instructions[BUFFER_INSTRUCTIONS];
    CUpti_PCSamplingStallReason samples[BUFFER_INSTRUCTIONS][MAX_REASONS];
};

struct sampling {
    CUcontext context;
    // CUPTI's numbers for the reasons that we ask for, and ours.
    uint32_t indexes[MAX_REASONS];
    enum stall_reason reasons[MAX_REASONS];
    size_t reason_count;
    // CUPTI fills the first when sampling stops, and copies from there to the second.
    struct buffer filled, taken;
};

static void buffer_init(struct buffer *buffer)
{
    buffer->data = (CUpti_PCSamplingData){ .size = sizeof(buffer->data),
                                           .collectNumPcs = BUFFER_INSTRUCTIONS,
                                           .pPcData = buffer->instructions };
    for (size_t i = 0; i < BUFFER_INSTRUCTIONS; i++) {
        buffer->instructions[i].size = sizeof(*buffer->instructions);
        buffer->instructions[i].stallReason = buffer->samples[i];
    }
}

static void choose_reason(struct sampling *sampling, uint32_t index, const char *name)
{
    // Each reason has a twin, which counts some of the same samples again.
    if (strncmp(name, REASON_PREFIX, strlen(REASON_PREFIX)) || strstr(name, "_not_issued"))
        return;
    enum stall_reason reason = STALL_MISC;
    for (enum stall_reason known = 0; known < STALL_REASON_COUNT; known++)
        if (!strcmp(name + strlen(REASON_PREFIX), stall_reasons[known].name))
            reason = known;
    sampling->indexes[sampling->reason_count] = index;
    sampling->reasons[sampling->reason_count++] = reason;
}

static bool choose_reasons(struct sampling *sampling)
{
    size_t count = 0;
    CUpti_PCSamplingGetNumStallReasonsParams how_many = {
        .size = CUpti_PCSamplingGetNumStallReasonsParamsSize,
        .ctx = sampling->context,
        .numStallReasons = &count,
    };
    if (!CUPTI_CALL(PCSamplingGetNumStallReasons, &how_many))
        return false;
    if (!count || count > MAX_REASONS)
        return library_check(CUPTI_ERROR_NOT_SUPPORTED, "cuptiPCSamplingGetNumStallReasons");
    // Not on the stack, which is the program's.
    char(*texts)[CUPTI_STALL_REASON_STRING_SIZE] = library_allocated(calloc(count, sizeof(*texts)));
    if (!texts)
        return false;
    uint32_t indexes[MAX_REASONS];
    char *names[MAX_REASONS];
    for (size_t i = 0; i < count; i++)
        names[i] = texts[i];
    CUpti_PCSamplingGetStallReasonsParams params = {
        .size = CUpti_PCSamplingGetStallReasonsParamsSize,
        .ctx = sampling->context,
        .numStallReasons = count,
        .stallReasonIndex = indexes,
        .stallReasons = names,
    };
    bool is_listed = CUPTI_CALL(PCSamplingGetStallReasons, &params);
    for (size_t i = 0; is_listed && i < count; i++)
        choose_reason(sampling, indexes[i], names[i]);
    free(texts);
    return is_listed;
}

static bool configure(struct sampling *sampling)
{
    uint64_t period = settings_number(inspect_settings.text, "stall-period", 0);
    // CUPTI's serialized mode would name each sample's launch, but it gives nothing for a graph.
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        { .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
          .attributeData.collectionModeData = { CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS } },
        { .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL,
          .attributeData.enableStartStopControlData = { true } },
        { .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON,
          .attributeData.stallReasonData = { sampling->reason_count, sampling->indexes } },
        { .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
          .attributeData.samplingDataBufferData = { &sampling->filled.data } },
        // Last, so that it can be left out: CUPTI's own suits the number of multiprocessors.
        { .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
          .attributeData.samplingPeriodData = { period ? (uint32_t)__builtin_ctzll(period) : 0 } },
    };
    CUpti_PCSamplingConfigurationInfoParams params = {
        .size = CUpti_PCSamplingConfigurationInfoParamsSize,
        .ctx = sampling->context,
        .numAttributes = sizeof(attributes) / sizeof(*attributes) - !period,
        .pPCSamplingConfigurationInfo = attributes,
    };
    return CUPTI_CALL(PCSamplingSetConfigurationAttribute, &params);
}

static void destroy(void *state)
{
    struct sampling *sampling = state;
    CUpti_PCSamplingDisableParams params = { .size = CUpti_PCSamplingDisableParamsSize,
                                             .ctx = sampling->context };
    // Otherwise CUPTI may still write to our buffer.
    if (cupti.PCSamplingDisable(&params) == CUPTI_SUCCESS)
        free(sampling);
} // NOLINT(clang-analyzer-unix.Malloc)

static void *create(CUcontext context, uint32_t device)
{
    (void)device;
    struct sampling *sampling = library_allocated(calloc(1, sizeof(*sampling)));
    CUpti_PCSamplingEnableParams params = { .size = CUpti_PCSamplingEnableParamsSize,
                                            .ctx = context };
    if (!sampling || !CUPTI_CALL(PCSamplingEnable, &params)) {
        free(sampling);
        return NULL;
    }
    sampling->context = context;
    buffer_init(&sampling->filled);
    buffer_init(&sampling->taken);
    if (choose_reasons(sampling) && configure(sampling))
        return sampling;
    destroy(sampling);
    return NULL;
}

static bool begin(void *state)
{
    const struct sampling *sampling = state;
    CUpti_PCSamplingStartParams params = { .size = CUpti_PCSamplingStartParamsSize,
                                           .ctx = sampling->context };
    return CUPTI_CALL(PCSamplingStart, &params);
}

static void add_instruction(const struct sampling *sampling,
                            const CUpti_PCSamplingPCData *instruction, struct tally *tally)
{
    for (size_t i = 0; i < instruction->stallReasonCount; i++) {
        CUpti_PCSamplingStallReason stall = instruction->stallReason[i];
        for (size_t known = 0; known < sampling->reason_count; known++)
            if (sampling->indexes[known] == stall.pcSamplingStallReasonIndex)
                tally_add(tally, (uint32_t)instruction->cubinCrc, instruction->functionName,
                          (struct counters_row){ (uint32_t)instruction->pcOffset,
                                                 sampling->reasons[known], stall.samples });
    }
}

static void note_loss(uint64_t sample_count)
{
    host->lost(sample_count);
    inspect_notice("the GPU took samples faster than it could store them, and lost some. Give a "
                   "longer --stall-period");
}

static bool end(void *state, struct tally *tally)
{
    struct sampling *sampling = state;
    CUpti_PCSamplingData *data = &sampling->taken.data;
    CUpti_PCSamplingStopParams stop = { .size = CUpti_PCSamplingStopParamsSize,
                                        .ctx = sampling->context };
    CUpti_PCSamplingGetDataParams params = { .size = CUpti_PCSamplingGetDataParamsSize,
                                             .ctx = sampling->context,
                                             .pcSamplingData = data };
    if (!CUPTI_CALL(PCSamplingStop, &stop))
        return false;
    do {
        data->totalNumPcs = data->remainingNumPcs = data->droppedSamples = 0;
        CUptiResult result = cupti.PCSamplingGetData(&params);
        // That is how CUPTI says that the hardware's buffer filled up. It cannot say by how much.
        if (result == CUPTI_ERROR_OUT_OF_MEMORY)
            note_loss(1);
        else if (!library_check(result, "cuptiPCSamplingGetData"))
            return false;
        if (data->droppedSamples)
            note_loss(data->droppedSamples);
        for (size_t i = 0; i < data->totalNumPcs; i++)
            add_instruction(sampling, &data->pPcData[i], tally);
    } while (data->totalNumPcs);
    return true;
}

const struct collector pc_sampling = { INSPECTION_STALLS, create, NULL, begin, end, destroy };
