// The part of rocprofiler-sdk's tool interface that we use. Each struct is the start of the SDK's
// own. tests/programs/rocm/layouts.c compares all of it with the SDK's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// An id is a struct of one 64-bit word there, which is passed as the word is.
typedef uint64_t sdk_id;

enum {
    SDK_AGENT_VERSION = 1,
    SDK_AGENT_GPU = 2,
    SDK_BUFFER_LOSSLESS = 2,
    SDK_CATEGORY_TRACING = 1,
    SDK_BUFFER_COPY = 10,
    SDK_BUFFER_DISPATCH = 11,
    SDK_REQUEST_COPY = 10,
    SDK_REQUEST_DISPATCH = 11,
    SDK_CALLBACK_CODE_OBJECT = 10,
    SDK_CODE_OBJECT_LOAD = 1,
    SDK_CODE_OBJECT_KERNEL = 2,
    SDK_PHASE_LOAD = 1,
    SDK_COPY_DEVICE_TO_HOST = 3,
};

// `finish` takes the client's id by value, which grew between versions. We never touch either.
struct sdk_tool {
    size_t size;
    int (*initialize)(void *finish, void *data);
    void (*finalize)(void *data);
    void *data;
};

struct sdk_agent {
    uint64_t size;
    sdk_id id;
    uint32_t type;
    char unused[228];
    const char *name, *vendor_name, *product_name;
};

struct sdk_header {
    uint32_t category, kind;
    const void *payload;
};

struct sdk_activity {
    uint64_t size;
    uint32_t kind, operation;
    uint64_t internal_id, external_id;
    uint64_t tid, start_ns, end_ns;
};

struct sdk_dispatch {
    struct sdk_activity activity;
    uint64_t info_size;
    sdk_id agent, queue, kernel, dispatch;
    uint32_t private_bytes, group_bytes;
    uint32_t workgroup[3], grid[3]; // both in work-items
};

struct sdk_copy {
    struct sdk_activity activity;
    sdk_id to_agent, from_agent;
    uint64_t bytes;
};

struct sdk_event {
    uint32_t kind, operation, phase;
    const void *payload;
};

// Passed by value. Later versions have one more word before the event.
struct sdk_callback_record {
    sdk_id context;
    uint64_t tid, internal_id, external_id;
    union {
        struct sdk_event early;
        struct {
            uint64_t ancestor_id;
            struct sdk_event late;
        };
    };
};

struct sdk_code_object {
    uint64_t size;
    sdk_id id, agent;
    uint64_t hsa_agent;
};

struct sdk_kernel {
    uint64_t size;
    sdk_id id, code_object;
    const char *name;
    uint64_t object;
    uint32_t argument_bytes, argument_alignment, group_bytes, private_bytes;
    uint32_t scalar_registers, vector_registers;
};

typedef int sdk_agents_callback(uint32_t version, const struct sdk_agent **agents, size_t count,
                                void *data);
typedef void sdk_buffer_callback(sdk_id context, sdk_id buffer, struct sdk_header **headers,
                                 size_t count, void *data, uint64_t dropped_so_far);
typedef void sdk_event_callback(struct sdk_callback_record record, void *call_data, void *data);
typedef int sdk_request_callback(uint64_t tid, sdk_id context, uint32_t kind, uint32_t operation,
                                 uint64_t internal_id, uint64_t *ret_external_id, void *data);

// X(name, parameters). Each is rocprofiler_NAME, and returns 0 on success.
#define SDK_FUNCTIONS(X)                                                                           \
    X(query_available_agents, (uint32_t version, sdk_agents_callback *, size_t size, void *data))  \
    X(create_context, (sdk_id * ret))                                                              \
    X(start_context, (sdk_id context))                                                             \
    X(create_buffer, (sdk_id context, size_t size, size_t watermark, uint32_t policy,              \
                      sdk_buffer_callback *, void *data, sdk_id *ret))                             \
    X(flush_buffer, (sdk_id buffer))                                                               \
    X(configure_buffer_tracing_service,                                                            \
      (sdk_id context, uint32_t kind, const uint32_t *operations, size_t count, sdk_id buffer))    \
    X(configure_callback_tracing_service,                                                          \
      (sdk_id context, uint32_t kind, const uint32_t *operations, size_t count,                    \
       sdk_event_callback *, void *data))                                                          \
    X(configure_external_correlation_id_request_service,                                           \
      (sdk_id context, const uint32_t *kinds, size_t count, sdk_request_callback *, void *data))   \
    X(get_timestamp, (uint64_t * ret_ns))
