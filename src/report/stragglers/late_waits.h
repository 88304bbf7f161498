// The stretches in which one rank waited because another had not yet come.
#pragma once

#include "report/stragglers/stragglers.h"

struct late_wait {
    uint64_t id; // of the message, or 0 while that of a probe is unknown
    uint64_t from_ns, to_ns;
    // How much waiting each of its nanoseconds stands for: its own, that of waits left out of a
    // sample, and later that of ranks which waited for this one.
    double weight;
    uint32_t thread, late_thread;
    bool may_pass; // the call can return before the other rank has come
    bool is_probe;
};

// By thread and time. Those of one thread do not overlap.
typedef VECTOR(struct late_wait) late_waits;

// Holds at most max_count at a time, and sets is_estimate and has_messages.
struct error *find_late_waits(struct timeline *timeline, const struct timeline_selection *selection,
                              size_t max_count, struct stragglers *stragglers, late_waits *ret);

// Fills in what each explained straggler was doing while the waits for it lasted.
struct error *explain_stragglers(struct timeline *timeline,
                                 const struct timeline_selection *selection,
                                 const late_waits *waits, struct stragglers *stragglers);
