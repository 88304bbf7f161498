// Pairs the starts and stops of one process's overlapping ranges, which can be on different
// threads.
#pragma once

#include "base/map.h"
#include "record/slow_ranges.h"
#include "record/work_output.h"

struct span_stop {
    uint64_t id, ticks;
};

// Start from { output, slow_ranges }.
struct spans {
    struct work_output *output;
    struct slow_ranges *slow_ranges;
    struct map open;
    VECTOR(struct span_stop) early_stops; // whose starts may be in a ring that is not yet drained
    size_t ripe_count;
};

// `span` has its name, thread and start. False if too many are open.
bool spans_start(struct spans *spans, uint64_t id, struct stored_work span, struct args args);
void spans_stop(struct spans *spans, uint64_t id, uint64_t ticks);

// Call it after each round of draining.
void spans_join(struct spans *spans);

void spans_show_open(const struct spans *spans, struct work_output *output, uint64_t now_ticks);

// Writes out all that is left, and frees it.
void spans_finish(struct spans *spans, uint64_t end_ticks);
