// The OpenCL loader puts this layer in front of every driver when OPENCL_LAYERS names it.
#include "plugins/device/library.h"
#include "plugins/names.h"
#include "plugins/opencl/queues.h"
#include "plugins/opencl/tracing.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#define WRAPPER static
#define REAL(name) driver.name

// From describe/opencl.py.
#include <opencl_functions.h>

#define EXPORT __attribute__((visibility("default")))

cl_icd_dispatch driver;

EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof(version)))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof(version));
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(version);
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                          cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch layer;
    // A second loader in the process has other drivers, and we can forward to only one.
    if (driver.clFinish)
        return CL_INVALID_OPERATION;
    library_hold(__builtin_return_address(0));
    size_t size = MIN(num_entries * sizeof(void *), sizeof(driver));
    memcpy(&driver, target_dispatch, size);
    layer = driver;
    *num_entries_ret = (cl_uint)(size / sizeof(void *));
    *layer_dispatch_ret = &layer;

    int saved_errno = errno;
    if (names_init() && host->recording()) {
        queues_init(&driver);
        layer = driver;
#define WRAP(name)                                                                                 \
    if (driver.name && tracing_wants(&traced_##name))                                              \
        layer.name = wrap_##name;
        API_FUNCTIONS(WRAP)
    }
    errno = saved_errno;
    return CL_SUCCESS;
}
