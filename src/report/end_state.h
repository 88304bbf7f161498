// What was still going on at the end of a trail, or of a window.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "timeline/timeline.h"

// These continue enum stack_kind.
enum {
    OPEN_SPANS = STACK_KIND_COUNT, // ranges that one thread started and none stopped
    OPEN_STREAM,
    OPEN_KIND_COUNT
};

struct open_frame {
    uint32_t name;
    uint64_t start_ns, end_ns;
};

struct open_stack {
    unsigned kind;
    uint32_t owner;  // a thread, or the device of a stream
    uint32_t number; // of the stack or the stream
    uint32_t domain; // of pushed ranges, or TIMELINE_NONE
    // What it waits for comes first: the innermost frame, the latest span or the oldest work.
    VECTOR(struct open_frame) frames;
};

// All zeros is an empty one.
struct end_state {
    VECTOR(struct open_stack) stacks; // by thread, then by stream, once finished
    struct map lists;                 // where spans and work go
};

void end_state_add_stack(struct end_state *state, const struct timeline_stack *stack,
                         uint64_t end_ns);
void end_state_add_span(struct end_state *state, const struct timeline_span *span);
void end_state_add_work(struct end_state *state, const struct timeline_work *work);
void end_state_finish(struct end_state *state);
void end_state_deinit(struct end_state *state);

// "thread", "coroutine", "stream"...
const char *open_stack_kind_key(const struct open_stack *stack);

const struct timeline_process *open_stack_process(const struct timeline_catalog *catalog,
                                                  const struct open_stack *stack);
