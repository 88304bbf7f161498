// A run of short slices on one track, which an overview draws as one.
#pragma once

#include "export/perfetto_events.h"

enum {
    SUMMARY_NAMES = 8
};

// All zeros is an empty one.
struct summary {
    uint64_t start_ns, end_ns;
    uint64_t member_count; // the slices that would be drawn in its place
    uint64_t count;        // those and all inside them, as the report counts them
    uint64_t busy_ns;      // the members' lengths, added up
    // The names that took most time. If there are more, the lightest gives way to each new one.
    uint32_t name_count;
    uint32_t names[SUMMARY_NAMES];
    uint64_t weights[SUMMARY_NAMES];
};

static inline void summary_clear(struct summary *summary)
{
    summary->member_count = summary->count = summary->busy_ns = summary->name_count = 0;
}

void summary_add(struct summary *summary, uint32_t name, uint64_t start_ns, uint64_t end_ns,
                 uint64_t count);

// Gives the open event a label such as "parse, lex (120 calls)", and the figures as arguments.
void summary_describe(const struct summary *summary, struct events *events);
