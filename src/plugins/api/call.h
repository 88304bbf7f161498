// Records a call and its arguments from its description. Inputs go with its beginning, so that a
// call that never returns has them. Thread-safe, and keeps errno. Call names_init() first.
#pragma once

#include "plugins/api/description.h"
#include "runtime/plugin.h"

void api_call_begin(const struct api_function *function, const void *parameters, uint64_t link);

// The arguments in `end` follow the call's own outputs and result.
void api_call_end(const struct api_function *function, const void *parameters, const void *result,
                  bool has_succeeded, struct plugin_call_end end);

// The first parameter whose name matches the extended pattern, or NULL.
const struct api_field *api_field_matching(const struct api_function *function,
                                           const char *pattern);

// A pointer is not followed. 0 for no field.
uint64_t api_value_of(const struct api_field *field, const void *parameters);

// The arguments that say, for every vendor, that a call took or gave back device memory. The type
// is PLUGIN_POINTER or PLUGIN_HANDLE. Each returns how many it has filled in.
size_t api_allocated(enum plugin_arg_type type, uint64_t memory, uint64_t size_bytes,
                     struct plugin_arg ret[static 2]);
size_t api_freed(enum plugin_arg_type type, uint64_t memory, struct plugin_arg ret[static 1]);

// The same for a call that has succeeded. Its first parameter is the pointer if it frees, and
// otherwise its first two are the pointer's place and the size.
size_t api_memory(const struct api_function *function, const void *parameters, bool frees,
                  struct plugin_arg ret[static 2]);
