// Which calls are recorded, and what each enqueues or waits for.
#pragma once

#include "plugins/api/description.h"

struct traced_function {
    struct api_function api;
    void (*invoke)(const void *parameters, void *result);

    // From tracing_wants(). A field is NULL if the function has none.
    const struct role *role;
    const struct api_field *queue, *event, *blocking, *kernel, *size, *region, *image, *memory;
};

// Call it once for each function, before any call.
bool tracing_wants(struct traced_function *function);

// Makes the call, and records it.
void tracing_call(const struct traced_function *function, const void *parameters, void *result);
