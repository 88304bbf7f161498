// Which ranks the others waited for, and what they were doing meanwhile.
#pragma once

#include "base/vector.h"
#include "timeline/timeline.h"

enum {
    MAX_EXPLAINED_STRAGGLERS = 8,
    MAX_ACTIVITIES = 6,
    MIN_ACTIVITY_PERCENT = 5, // of what its rank caused
    ACTIVITY_MAX_DEPTH = 16,
};

enum activity_kind {
    ACTIVITY_CALL, // a traced function or API call, less those that it made
    ACTIVITY_RANGE,
    ACTIVITY_SAMPLE,
    ACTIVITY_WAIT, // a blocking call, from record --waits
    // A function with all that it called, traced or sampled. Only the innermost that covers most of
    // the time is kept, and only if no one function does by itself.
    ACTIVITY_WITHIN_CALL,
    ACTIVITY_WITHIN_SAMPLE,
    ACTIVITY_KIND_COUNT
};

struct rank_activity {
    enum activity_kind kind;
    double caused_ns;
    // Innermost first, from the one time that cost most.
    uint32_t names[ACTIVITY_MAX_DEPTH];
    size_t depth; // which may be more than the names that are kept
    double most_ns;
};

struct rank_delay {
    uint32_t rank, source;
    double waited_ns; // for others
    // Others' waiting that it caused, added up. What they waited while it was itself waiting counts
    // against the rank that it waited for.
    double caused_ns;
    // The rest is known only of explained stragglers. Each is a part of caused_ns.
    double blocked_ns, queued_ns;
    VECTOR(struct rank_activity) activities; // the costliest first
};

struct stragglers {
    VECTOR(struct rank_delay) ranks; // the greatest cause first
    size_t straggler_count;          // the first this many stand out
    double waited_ns;
    uint64_t window_ns;
    bool is_estimate; // from a sample of the waits
    bool has_messages;
};

static inline uint64_t whole_ns(double ns)
{
    return ns < 0 ? 0 : ns < 0x1p62 ? (uint64_t)(2 * ns + 1) / 2 : UINT64_C(1) << 62;
}

// It refines the timeline's clock. Deinit the result after an error too.
struct error *stragglers_read(struct timeline *timeline, const struct timeline_selection *selection,
                              struct stragglers *ret);
void stragglers_deinit(struct stragglers *stragglers);

// Whether it is a job so small that any report can look. A larger one is not even read to tell.
bool stragglers_are_quick(struct timeline *timeline);
