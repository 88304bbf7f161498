#include "plugins/cuda/arguments.h"

#include "plugins/api/call.h"
#include "plugins/cuda/queues.h"
#include "plugins/names.h"

// From describe/cuda.py.
#include <cuda_functions.h>

const struct api_function *arguments_find(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    bool in_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    const struct api_function *functions = in_driver ? driver_functions : runtime_functions;
    size_t count = in_driver ? API_COUNT_OF(driver_functions) : API_COUNT_OF(runtime_functions);
    return id < count && functions[id].name ? &functions[id] : NULL;
}

// CUPTI does not promise the parameters of every call, nor its result.
static struct api_function as_given(const struct api_function *function,
                                    const CUpti_CallbackData *data)
{
    struct api_function given = *function;
    if (!data->functionParams)
        given.parameters.count = 0;
    if (!data->functionReturnValue)
        given.result = NULL;
    return given;
}

__attribute__((noinline)) void arguments_begin_call(const struct api_function *function,
                                                    const CUpti_CallbackData *data, uint64_t link)
{
    struct api_function given = as_given(function, data);
    api_call_begin(&given, data->functionParams, link);
}

__attribute__((noinline)) void arguments_end_call(const struct api_function *function,
                                                  enum call_role role,
                                                  const CUpti_CallbackData *data,
                                                  struct plugin_call_end end)
{
    struct api_function given = as_given(function, data);
    bool has_succeeded = given.result && (given.result->kind != API_ENUM ||
                                          *(const int *)data->functionReturnValue == CUDA_SUCCESS);
    struct plugin_arg args[3];
    end.args = args;
    bool allocates = role == CALL_ALLOCATES || role == CALL_ALLOCATES_MANAGED;
    if (has_succeeded && given.parameters.count && (allocates || role == CALL_FREES))
        end.arg_count = api_memory(&given, data->functionParams, role == CALL_FREES, args);
    struct plugin_queue queue;
    if (end.arg_count && allocates && queue_of_context(data->context, &queue))
        args[end.arg_count++] = (struct plugin_arg){ name_of("allocated_on")->name, PLUGIN_UINT,
                                                     .as_uint = queue.device };
    api_call_end(&given, data->functionParams, data->functionReturnValue, has_succeeded, end);
}
