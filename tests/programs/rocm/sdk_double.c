// Stands in for rocprofiler-sdk, with one CPU and two GPUs. As the real one does, it loads the tool
// in ROCP_TOOL_LIBRARIES, asks for an id on the enqueueing thread, holds records until a flush, and
// finalizes at exit. With -DEARLY it has the layouts of version 0.5, and otherwise those of 1.0.
#include "sdk_double.h"

#include "../../../src/plugins/rocm/sdk.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef KERNEL
#define KERNEL "_Z5scalePfi.kd"
#endif

enum {
    MAX_RECORDS = 64,
    CPU_AGENT = 100,
    FIRST_GPU_AGENT,
};

struct client_id {
#ifndef EARLY
    size_t size;
#endif
    const char *name;
    uint32_t handle;
};

struct callback_record {
    uint64_t context, tid, internal_id, external_id;
#ifndef EARLY
    uint64_t ancestor_id;
#endif
    struct sdk_event event;
};

static const struct sdk_tool *tool;
static sdk_buffer_callback *deliver;
static sdk_request_callback *request;
static void (*notify)(struct callback_record record, void *call_data, void *data);
static int is_started;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static union record {
    struct sdk_activity activity;
    struct sdk_dispatch dispatch;
    struct sdk_copy copy;
} records[MAX_RECORDS];
static size_t record_count;

int rocprofiler_query_available_agents(uint32_t version, sdk_agents_callback *callback, size_t size,
                                       void *data)
{
    const struct sdk_agent *agents[] = {
        &(struct sdk_agent){ .id = CPU_AGENT, .type = 1, .name = "a CPU" },
        &(struct sdk_agent){
            .id = FIRST_GPU_AGENT, .type = 2, .name = "gfx942", .product_name = "Instinct" },
        &(struct sdk_agent){
            .id = FIRST_GPU_AGENT + 1, .type = 2, .name = "gfx90a", .product_name = "" },
    };
    return version != 1 || size > sizeof(struct sdk_agent) || callback(version, agents, 3, data);
}

int rocprofiler_create_context(sdk_id *ret)
{
    *ret = 5;
    return getenv("SDK_REFUSES") ? 7 : 0;
}

int rocprofiler_start_context(sdk_id context)
{
    is_started = context == 5;
    return !is_started;
}

int rocprofiler_create_buffer(sdk_id context, size_t size, size_t watermark, uint32_t policy,
                              sdk_buffer_callback *callback, void *data, sdk_id *ret)
{
    deliver = callback;
    *ret = 6;
    return context != 5 || watermark > size || policy != 2 || data;
}

int rocprofiler_flush_buffer(sdk_id buffer)
{
    pthread_mutex_lock(&mutex);
    struct sdk_header headers[MAX_RECORDS], *pointers[MAX_RECORDS];
    for (size_t i = 0; i < record_count; i++) {
        headers[i] = (struct sdk_header){ 1, records[i].activity.kind, &records[i] };
        pointers[i] = &headers[i];
    }
    // The count of drops is the buffer's total so far.
    if (record_count)
        deliver(5, buffer, pointers, record_count, NULL, getenv("SDK_DROPS") ? 3 : 0);
    record_count = 0;
    pthread_mutex_unlock(&mutex);
    return 0;
}

int rocprofiler_configure_buffer_tracing_service(sdk_id context, uint32_t kind,
                                                 const uint32_t *operations, size_t count,
                                                 sdk_id buffer)
{
    return context != 5 || (kind != 10 && kind != 11) || operations || count || buffer != 6;
}

int rocprofiler_configure_callback_tracing_service(sdk_id context, uint32_t kind,
                                                   const uint32_t *operations, size_t count,
                                                   __typeof__(notify) callback, void *data)
{
    notify = callback;
    return context != 5 || kind != 10 || operations || count || data;
}

int rocprofiler_configure_external_correlation_id_request_service(
    sdk_id context, const uint32_t *kinds, size_t count, sdk_request_callback *callback, void *data)
{
    request = callback;
    return context != 5 || count != 2 || kinds[0] + kinds[1] != 21 || data;
}

int rocprofiler_get_timestamp(uint64_t *ret_ns)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    *ret_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return 0;
}

static void finalize(void)
{
    tool->finalize(tool->data);
}

static void announce(uint32_t operation, const void *payload)
{
    notify((struct callback_record){ .context = 5, .event = { 10, operation, 1, payload } },
           &(uint64_t){ 0 }, NULL);
}

void sdk_double_start(void)
{
    const struct sdk_tool *(*configure)(uint32_t, const char *, uint32_t, struct client_id *) =
        dlsym(dlopen(getenv("ROCP_TOOL_LIBRARIES"), RTLD_LAZY), "rocprofiler_configure");
    struct client_id given = { .handle = 9 }, client = given;
    tool = configure(10000, "1.0.0", 0, &client);
    if (!tool || tool->initialize(NULL, tool->data) || client.handle != given.handle)
        abort();
    atexit(finalize);
    if (!is_started)
        return;
    announce(1, &(struct sdk_code_object){ .agent = FIRST_GPU_AGENT + 1,
                                           .hsa_agent = SECOND_HSA_AGENT });
    announce(2, &(struct sdk_kernel){ .id = 42, .name = KERNEL, .vector_registers = 24 });
}

// The work runs for a millisecond, before this returns.
static void run(union record record, uint32_t kind, size_t size)
{
    if (!is_started)
        return;
    struct sdk_activity *activity = &record.activity;
    activity->size = size;
    activity->kind = kind;
    request(0, 5, kind, activity->operation, 1, &activity->external_id, NULL);
    rocprofiler_get_timestamp(&activity->start_ns);
    activity->start_ns += 100000;
    activity->end_ns = activity->start_ns + 1000000;
    nanosleep(&(struct timespec){ .tv_nsec = 1200000 }, NULL);
    pthread_mutex_lock(&mutex);
    records[record_count++] = record;
    pthread_mutex_unlock(&mutex);
    if (getenv("SDK_DROPS"))
        rocprofiler_flush_buffer(6);
}

void sdk_double_dispatch(int gpu, const uint32_t grid[3], const uint32_t workgroup[3])
{
    struct sdk_dispatch dispatch = {
        .agent = FIRST_GPU_AGENT + gpu, .queue = 1, .kernel = 42, .group_bytes = 512
    };
    memcpy(dispatch.grid, grid, sizeof(dispatch.grid));
    memcpy(dispatch.workgroup, workgroup, sizeof(dispatch.workgroup));
    run((union record){ .dispatch = dispatch }, 11, sizeof(dispatch));
}

void sdk_double_copy_to_host(size_t size)
{
    struct sdk_copy copy = {
        .activity.operation = 3, .to_agent = CPU_AGENT, .from_agent = FIRST_GPU_AGENT, .bytes = size
    };
    run((union record){ .copy = copy }, 10, sizeof(copy));
}
