#include "cupti_double.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_ID = 2048,
    DEVICE = 1,
    CONTEXT = 3,
    STREAM = 7
};

static CUpti_CallbackFunc callback;
static bool is_enabled[CUPTI_CB_DOMAIN_SIZE][MAX_ID];
static CUpti_TimestampCallbackFunc ticks;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static uint32_t depth, correlation_id;

void double_inject(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (path)
        ((int (*)(void))dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
}

void double_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *parameters,
                 const void *result)
{
    if (result)
        depth--;
    else if (!depth++)
        correlation_id++;
    CUpti_CallbackData data = { .callbackSite = result ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                                .functionParams = parameters,
                                .functionReturnValue = (void *)result,
                                .symbolName = "scale",
                                .context = (CUcontext)&data,
                                .correlationId = correlation_id };
    if (is_enabled[domain][id])
        callback(NULL, domain, id, &data);
}

void double_make_node(uint64_t node, uint64_t original)
{
    CUpti_CallbackId id =
        original ? CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED : CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
    CUpti_GraphData graph = { .node = (CUgraphNode)node, .originalNode = (CUgraphNode)original };
    if (is_enabled[CUPTI_CB_DOMAIN_RESOURCE][id])
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, id,
                 &(CUpti_ResourceData){ .resourceDescriptor = &graph });
}

union record {
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
};

static void deliver(const union record *record)
{
    uint8_t *buffer = NULL;
    size_t size = 0, max_records = 0;
    request_buffer(&buffer, &size, &max_records);
    *(union record *)buffer = *record;
    complete_buffer(NULL, 0, buffer, size, sizeof(*record));
}

#define ORIGIN                                                                                     \
    .deviceId = DEVICE, .contextId = CONTEXT, .streamId = STREAM, .correlationId = correlation_id

void double_run_kernel(uint64_t node)
{
    if (!request_buffer)
        return;
    union record record = { .kernel = { .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                        .name = "scale",
                                        ORIGIN,
                                        .graphNodeId = node,
                                        .start = ticks() } };
    record.kernel.end = ticks();
    deliver(&record);
}

void double_copy_on_host(void)
{
    union record record = { .copy = { .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                      .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOH,
                                      .bytes = 8,
                                      ORIGIN,
                                      .start = ticks() } };
    usleep(1000);
    record.copy.end = ticks();
    deliver(&record);
}

// The names are the real library's, which gives them without a GPU.
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    static __typeof__(cuptiGetCallbackName) *real;
    if (!real)
        real = dlsym(dlopen(getenv("REAL_CUPTI"), RTLD_LAZY), "cuptiGetCallbackName");
    return real(domain, cbid, name);
}

// A buffer holds one record. One that is still being written shows none.
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    if (*record || validBufferSizeBytes != sizeof(union record))
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)buffer;
    return CUPTI_SUCCESS;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter): as CUPTI declares them
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *userdata)
{
    if (callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = function;
    return CUPTI_SUCCESS;
}

#define SUCCEEDS(name, parameters, effect)                                                         \
    CUptiResult cupti##name parameters                                                             \
    {                                                                                              \
        (void)(effect);                                                                            \
        return CUPTI_SUCCESS;                                                                      \
    }

// clang-format off
SUCCEEDS(GetVersion, (uint32_t *version), *version = CUPTI_API_VERSION)
SUCCEEDS(GetResultString, (CUptiResult result, const char **str), *str = "an error")
SUCCEEDS(GetGraphNodeId, (CUgraphNode node, uint64_t *nodeId), *nodeId = (uintptr_t)node)
SUCCEEDS(ActivityConfigureUnifiedMemoryCounter,
         (CUpti_ActivityUnifiedMemoryCounterConfig *config, uint32_t count), 0)
SUCCEEDS(EnableCallback, (uint32_t enable, CUpti_SubscriberHandle subscriber,
                          CUpti_CallbackDomain domain, CUpti_CallbackId cbid),
         is_enabled[domain][cbid] = enable)
SUCCEEDS(EnableAllDomains, (uint32_t enable, CUpti_SubscriberHandle subscriber), 0)
SUCCEEDS(GetContextId, (CUcontext context, uint32_t *contextId), *contextId = CONTEXT)
SUCCEEDS(GetDeviceId, (CUcontext context, uint32_t *deviceId), *deviceId = DEVICE)
SUCCEEDS(GetStreamIdEx, (CUcontext context, CUstream stream, uint8_t perThreadStream,
                         uint32_t *streamId), *streamId = STREAM)
SUCCEEDS(ActivityEnable, (CUpti_ActivityKind kind), 0)
SUCCEEDS(ActivityDisable, (CUpti_ActivityKind kind), 0)
SUCCEEDS(ActivityFlushAll, (uint32_t flag), 0)
SUCCEEDS(ActivitySetAttribute, (CUpti_ActivityAttribute attr, size_t *valueSize, void *value), 0)
SUCCEEDS(ActivityGetNumDroppedRecords, (CUcontext context, uint32_t streamId, size_t *dropped),
         *dropped = 0)
SUCCEEDS(ActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc funcTimestamp),
         ticks = funcTimestamp)
SUCCEEDS(ActivityRegisterCallbacks, (CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                     CUpti_BuffersCallbackCompleteFunc funcBufferCompleted),
         (request_buffer = funcBufferRequested, complete_buffer = funcBufferCompleted))
// clang-format on
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
