// Which of HIP's calls are recorded, and what each allocates or frees.
#pragma once

#include "plugins/api/description.h"

struct traced_function {
    struct api_function api;
    void (*invoke)(const void *parameters, void *result);

    // From tracing_prepare().
    void *_Atomic real;
    const struct role *_Atomic role;
    const struct api_field *_Atomic stream;
};

// Call it before the function's first call. `real` is HIP's own. Thread-safe.
void tracing_prepare(struct traced_function *function, void *real);

// Makes the call, and records it. The result is a hipError_t.
void tracing_call(struct traced_function *function, const void *parameters, void *result);
