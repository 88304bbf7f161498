// Calls and times of functions, for each process, from one pass over a timeline.
#pragma once

#include "base/vector.h"
#include "timeline/timeline.h"

struct tallied_arc {
    uint32_t caller, callee; // names; the caller may be TIMELINE_NONE
    uint64_t calls, self_ns;
};

struct process_tally {
    VECTOR(struct tallied_arc) arcs;
    struct map arc_numbers; // each plus 1
    // CPU time by name plus 1. That of an inlined function goes to the one that holds its code.
    struct map sampled_ns;
};

struct gmon_tally {
    const struct timeline_catalog *catalog;
    struct process_tally *processes;
};

// Deinit it after an error too.
struct error *gmon_tally_read(struct timeline *timeline, const struct timeline_selection *selection,
                              struct gmon_tally *ret);
void gmon_tally_deinit(struct gmon_tally *tally);
