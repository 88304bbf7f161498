// A copy of arguments that outlives the callback which gave them.
#pragma once

#include "base/bytes.h"
#include "timeline/timeline.h"

// All zeros is an empty one. It may move.
struct held_args {
    VECTOR(struct arg) items;
    byte_buffer texts;
};

// Replaces what it held.
void hold_args(struct held_args *held, struct args args);
void held_args_deinit(struct held_args *held);

static inline struct args args_of(const struct held_args *held)
{
    return (struct args){ held->items.items, held->items.count };
}
