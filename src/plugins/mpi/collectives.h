#pragma once

#include "plugins/mpi/communicators.h"

// Traces a call that is the communicator's next collective, whether or not it blocks.
int collective_run(struct call *call, struct communicator *communicator,
                   enum plugin_message_kind kind, uint64_t size_bytes);
