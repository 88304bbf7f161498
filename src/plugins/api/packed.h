// The short way for a call whose parameters are all plain inputs: see call_begin_packed().
#pragma once

#include "plugins/api/description.h"
#include "runtime/plugin.h"

struct api_packing {
    plugin_name name;    // 0 if the call must go through api_call_begin()
    plugin_name success; // the label of a result of 0
};

// Slow, so keep the result.
struct api_packing api_packing_of(const struct api_function *function);
