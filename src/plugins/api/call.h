// Records a call and its arguments from its description. Inputs go with its beginning, so that a
// call that never returns has them. Thread-safe, and keeps errno. Call names_init() first.
#pragma once

#include "plugins/api/description.h"
#include "runtime/plugin.h"

void api_call_begin(const struct api_function *function, const void *parameters, uint64_t link);

// The arguments in `end` follow the call's own outputs and result.
void api_call_end(const struct api_function *function, const void *parameters, const void *result,
                  bool has_succeeded, struct plugin_call_end end);
