// Stand-ins for HIP's functions, under the same symbol versions. The plugin is preloaded.
#include "plugins/hip/tracing.h"

#include <hip/hip_runtime_api.h>

#define WRAPPER __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(&(name)))tracing_real(&traced_##name, VERSION_##name))

// From describe/hip.py.
#include <hip_functions.h>
