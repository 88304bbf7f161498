// Compiles only if ticktrail's declarations agree with rocprofiler-sdk's own headers.
#if __has_include(<rocprofiler-sdk/rocprofiler.h>)
#include "../../../src/plugins/rocm/sdk.h"

#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define SAME_FIELD(our_type, ours, their_type, theirs)                                             \
    SAME(offsetof(struct our_type, ours), offsetof(rocprofiler_##their_type##_t, theirs));         \
    SAME(sizeof(((struct our_type *)0)->ours), sizeof(((rocprofiler_##their_type##_t *)0)->theirs))

SAME(SDK_AGENT_VERSION, ROCPROFILER_AGENT_INFO_VERSION_0);
SAME(SDK_AGENT_GPU, ROCPROFILER_AGENT_TYPE_GPU);
SAME(SDK_BUFFER_LOSSLESS, ROCPROFILER_BUFFER_POLICY_LOSSLESS);
SAME(SDK_CATEGORY_TRACING, ROCPROFILER_BUFFER_CATEGORY_TRACING);
SAME(SDK_BUFFER_COPY, ROCPROFILER_BUFFER_TRACING_MEMORY_COPY);
SAME(SDK_BUFFER_DISPATCH, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH);
SAME(SDK_REQUEST_COPY, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY);
SAME(SDK_REQUEST_DISPATCH, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH);
SAME(SDK_CALLBACK_CODE_OBJECT, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT);
SAME(SDK_CODE_OBJECT_LOAD, ROCPROFILER_CODE_OBJECT_LOAD);
SAME(SDK_CODE_OBJECT_KERNEL, ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER);
SAME(SDK_PHASE_LOAD, ROCPROFILER_CALLBACK_PHASE_LOAD);
SAME(1, ROCPROFILER_MEMORY_COPY_HOST_TO_HOST);
SAME(2, ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE);
SAME(SDK_COPY_DEVICE_TO_HOST, ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST);
SAME(4, ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE);

SAME(sizeof(struct sdk_tool), sizeof(rocprofiler_tool_configure_result_t));
SAME_FIELD(sdk_tool, initialize, tool_configure_result, initialize);
SAME_FIELD(sdk_tool, finalize, tool_configure_result, finalize);

SAME_FIELD(sdk_agent, id, agent_v0, id);
SAME_FIELD(sdk_agent, type, agent_v0, type);
SAME_FIELD(sdk_agent, name, agent_v0, name);
SAME_FIELD(sdk_agent, product_name, agent_v0, product_name);

SAME_FIELD(sdk_header, category, record_header, category);
SAME_FIELD(sdk_header, kind, record_header, kind);
SAME_FIELD(sdk_header, payload, record_header, payload);

#define SAME_ACTIVITY(their_type)                                                                  \
    SAME_FIELD(sdk_activity, size, their_type, size);                                              \
    SAME_FIELD(sdk_activity, operation, their_type, operation);                                    \
    SAME_FIELD(sdk_activity, external_id, their_type, correlation_id.external);                    \
    SAME_FIELD(sdk_activity, start_ns, their_type, start_timestamp);                               \
    SAME_FIELD(sdk_activity, end_ns, their_type, end_timestamp)
SAME_ACTIVITY(buffer_tracing_kernel_dispatch_record);
SAME_ACTIVITY(buffer_tracing_memory_copy_record);

#define SAME_DISPATCH(ours, theirs)                                                                \
    SAME_FIELD(sdk_dispatch, ours, buffer_tracing_kernel_dispatch_record, dispatch_info.theirs)
SAME_DISPATCH(agent, agent_id);
SAME_DISPATCH(queue, queue_id);
SAME_DISPATCH(kernel, kernel_id);
SAME_DISPATCH(group_bytes, group_segment_size);
SAME_DISPATCH(workgroup, workgroup_size);
SAME_DISPATCH(grid, grid_size);

SAME_FIELD(sdk_copy, to_agent, buffer_tracing_memory_copy_record, dst_agent_id);
SAME_FIELD(sdk_copy, from_agent, buffer_tracing_memory_copy_record, src_agent_id);
SAME_FIELD(sdk_copy, bytes, buffer_tracing_memory_copy_record, bytes);

#ifdef ROCPROFILER_CORRELATION_ID_ANCESTOR_NONE
#define SAME_EVENT(field)                                                                          \
    SAME_FIELD(sdk_callback_record, late.field, callback_tracing_record, field)
#else
#define SAME_EVENT(field)                                                                          \
    SAME_FIELD(sdk_callback_record, early.field, callback_tracing_record, field)
#endif
SAME_EVENT(kind);
SAME_EVENT(operation);
SAME_EVENT(phase);
SAME_EVENT(payload);

SAME_FIELD(sdk_code_object, agent, callback_tracing_code_object_load_data, rocp_agent);
SAME_FIELD(sdk_code_object, hsa_agent, callback_tracing_code_object_load_data, hsa_agent);

#define SAME_KERNEL(ours, theirs)                                                                  \
    SAME_FIELD(sdk_kernel, ours, callback_tracing_code_object_kernel_symbol_register_data, theirs)
SAME_KERNEL(id, kernel_id);
SAME_KERNEL(name, kernel_name);
SAME_KERNEL(vector_registers, arch_vgpr_count);

#define EXISTS(name, parameters) SAME(sizeof(&rocprofiler_##name), sizeof(void *));
SDK_FUNCTIONS(EXISTS)
#endif
