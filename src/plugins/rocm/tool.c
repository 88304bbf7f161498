// The plugin's life: rocprofiler-sdk loads it from ROCP_TOOL_LIBRARIES, starts it and ends it.
#include "plugins/device/flusher.h"
#include "plugins/device/library.h"
#include "plugins/names.h"
#include "plugins/rocm/records.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

enum {
    BUFFER_BYTES = 1 << 20
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define DECLARE(name, parameters) int(*name) parameters;
static struct {
    SDK_FUNCTIONS(DECLARE)
} sdk;

static void *library;
static sdk_id buffer;

static bool succeeded(int status, const char *what)
{
    if (!status)
        return true;
    char text[256];
    snprintf(text, sizeof(text),
             "AMD kernels and copies are not recorded: rocprofiler-sdk %s (status %d)", what,
             status);
    host->notice(text);
    return false;
}

static bool find_functions(void)
{
#define FIND(name, parameters)                                                                     \
    if (!(*(void **)&sdk.name = dlsym(library, "rocprofiler_" #name)))                             \
        return succeeded(-1, "has no rocprofiler_" #name);
    SDK_FUNCTIONS(FIND)
    return true;
}

static uint64_t now_ns(void)
{
    uint64_t ns = 0;
    sdk.get_timestamp(&ns);
    return ns;
}

static int take_agents(uint32_t version, const struct sdk_agent **agents, size_t count, void *data)
{
    (void)version, (void)data;
    records_add_agents(agents, count, now_ns);
    return 0;
}

static void flush(bool may_be_thorough)
{
    (void)may_be_thorough;
    sdk.flush_buffer(buffer);
}

// The SDK starts as HIP is loaded, and a child forked after that may be the first to use the GPU.
// So the flusher waits for work: the child needs its own, and must inherit no flush under way.
static int on_enqueue(uint64_t tid, sdk_id context, uint32_t kind, uint32_t operation,
                      uint64_t internal_id, uint64_t *ret_external_id, void *data)
{
    (void)tid, (void)context, (void)kind, (void)operation, (void)internal_id, (void)data;
    int saved_errno = errno;
    flusher_start("ticktrail-rocm", flush);
    *ret_external_id = records_identify_launch();
    errno = saved_errno;
    return 0;
}

static bool start(void)
{
    static const uint32_t requests[] = { SDK_REQUEST_COPY, SDK_REQUEST_DISPATCH };
    sdk_id context = 0;
#define TRY(name, ...) succeeded(sdk.name(__VA_ARGS__), "refused rocprofiler_" #name)
    return find_functions() &&
           TRY(query_available_agents, SDK_AGENT_VERSION, take_agents, sizeof(struct sdk_agent),
               NULL) &&
           TRY(create_context, &context) &&
           TRY(create_buffer, context, BUFFER_BYTES, BUFFER_BYTES / 2, SDK_BUFFER_LOSSLESS,
               records_take, NULL, &buffer) &&
           TRY(configure_buffer_tracing_service, context, SDK_BUFFER_DISPATCH, NULL, 0, buffer) &&
           TRY(configure_buffer_tracing_service, context, SDK_BUFFER_COPY, NULL, 0, buffer) &&
           TRY(configure_callback_tracing_service, context, SDK_CALLBACK_CODE_OBJECT, NULL, 0,
               records_note_code, NULL) &&
           TRY(configure_external_correlation_id_request_service, context, requests, 2, on_enqueue,
               NULL) &&
           TRY(start_context, context);
}

static int initialize(void *finish, void *data)
{
    (void)finish, (void)data;
    int saved_errno = errno;
    start();
    errno = saved_errno;
    return 0;
}

static void finalize(void *data)
{
    (void)data;
    flusher_end();
}

__attribute__((visibility("default"))) const struct sdk_tool *
rocprofiler_configure(uint32_t version, const char *version_text, uint32_t priority,
                      void *client_id)
{
    (void)version, (void)version_text, (void)priority, (void)client_id;
    static const struct sdk_tool tool = { sizeof(tool), initialize, finalize, NULL };
    library = library_hold(__builtin_return_address(0));
    return names_init() && host->recording() ? &tool : NULL;
}
