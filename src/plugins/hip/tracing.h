// Which of HIP's calls are recorded, and what each allocates or frees.
#pragma once

#include "plugins/api/description.h"

struct traced_function {
    struct api_function api;
    void (*invoke)(const void *parameters, void *result);

    // Found at the first call.
    void *_Atomic real;
    const struct role *_Atomic role;
    const struct api_field *_Atomic stream;
};

// HIP's own function, or one that fails if it has none.
void *tracing_real(struct traced_function *function, const char *version);

// Makes the call, and records it. The result is a hipError_t.
void tracing_call(struct traced_function *function, const void *parameters, void *result);
