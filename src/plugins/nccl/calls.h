// What the plugin's two sources of calls share.
#pragma once

#include "runtime/plugin.h"

// The call that came through the runtime's stubs, while it lasts.
struct linked_call {
    bool is_open, has_communicator_id;
    uint64_t communicator_id; // which only the library's own ranges know
};

extern __thread struct linked_call linked_call;

// By its name in nccl.h, or as a number if the program made the operation.
struct plugin_arg operation_arg(int32_t operation);
