// Begins and ends a CUDA call in the trail, with its arguments.
#pragma once

#include "plugins/api/description.h"
#include "plugins/cuda/call_table.h"
#include "plugins/cuda/library.h"
#include "runtime/plugin.h"

// NULL if the call is later than the headers of the build.
const struct api_function *arguments_find(CUpti_CallbackDomain domain, CUpti_CallbackId id);

void arguments_begin_call(const struct api_function *function, const CUpti_CallbackData *data,
                          uint64_t link);
void arguments_end_call(const struct api_function *function, enum call_role role,
                        const CUpti_CallbackData *data, struct plugin_call_end end);
