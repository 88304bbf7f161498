// Joins one process's device work with the calls that enqueued it and the waits that covered it.
#pragma once

#include "record/graph_nodes.h"
#include "record/waits.h"
#include "record/work_output.h"

struct launch_list {
    struct launch *oldest, *newest;
    size_t count;
};

enum launch_state {
    LAUNCH_OPEN_ENDED, // it may yield any amount of work, as a graph does
    LAUNCH_PROMISED,   // exactly one piece
    LAUNCH_FULFILLED,
    LAUNCH_STATE_COUNT
};

// A piece of work as its plugin reported it.
struct delivery {
    struct stored_work work; // its name, device, stream, size and times; latest_ticks is now
    uint32_t context;
    uint64_t plugin_link, node;
    bool is_muted, is_unfinished;
    size_t args_bytes;
};

// Start from { output, start_ticks }.
struct launches {
    struct work_output *output;
    uint64_t start_ticks; // the lower bound of work that has no launch
    struct map by_plugin_link;
    struct launch_list lists[LAUNCH_STATE_COUNT];
    struct waits waits;
    struct graph_nodes nodes;
    byte_buffer joined_args;
    VECTOR(struct delivery) deliveries;
    byte_buffer delivered_args;
    size_t ripe_count;
    VECTOR(struct running_work *) running; // delivered unfinished
};

// Work is dropped if its launch has no `link` in the trail, because recording was paused.
void launches_begin(struct launches *launches, uint64_t plugin_link, uint64_t link, uint32_t thread,
                    uint64_t ticks);

struct launch_end {
    uint64_t ticks;
    bool is_blocking, is_promised;
    uint32_t name, device, context, stream; // of what is promised
};

void launches_end(struct launches *launches, uint64_t plugin_link, const struct launch_end *end);

void launches_deliver(struct launches *launches, struct delivery delivery, struct args args);

// Call it after each round of draining. A delivery waits for one more round, because its launch or
// wait may be in a ring that had already been looked at.
void launches_join(struct launches *launches);

// Shows what was enqueued before a time and is not known to have finished.
void launches_show_pending(struct launches *launches, struct work_output *output,
                           uint64_t before_ticks, uint64_t now_ticks);

// Writes out all that is left, and frees it.
void launches_finish(struct launches *launches, uint64_t end_ticks);
