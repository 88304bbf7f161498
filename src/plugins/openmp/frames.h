// The constructs that are open in the calling thread, each of which is an API call in the trail.
#pragma once

#include "plugins/openmp/abi.h"
#include "runtime/plugin.h"

#include <stdatomic.h>

// One run of a parallel construct, shared by its team.
struct region {
    const void *code;
    plugin_name worker_name;
    _Atomic unsigned users;
    _Atomic uint64_t end_ticks; // once the whole team has passed the last barrier
};

enum frame_kind {
    FRAME_REGION, // in the thread that came to the construct
    FRAME_WORKER, // in the others
    FRAME_TASK,
    FRAME_WAIT,
};

struct frame {
    enum frame_kind kind;
    struct region *region;                      // the innermost, or NULL
    const union openmp_data *task, *interrupts; // of FRAME_TASK
};

// A region's or a worker's frame takes over one of the region's users.
void frames_begin(struct frame frame, plugin_name name);
// Ends the innermost frame of this kind, and any inside it.
void frames_end(enum frame_kind kind);

// NULL if there is none. Valid until the next call.
const struct frame *frames_top(void);

// For a thread that is about to end.
void frames_deinit(void);
