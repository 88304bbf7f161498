// A job's ranks, grouped by where they were at the end.
#pragma once

#include "report/end_state.h"
#include "report/sample_profile.h"

enum place_kind {
    PLACE_CALLS,  // in traced calls or ranges
    PLACE_WAIT,   // blocked, as record --waits saw it
    PLACE_SAMPLE, // all that is known is its last sample
    PLACE_EXITED,
    PLACE_UNKNOWN,
    PLACE_KIND_COUNT
};

struct rank_group {
    struct rank_set ranks;
    struct rank_set peers; // of their sends and receives that never completed
    enum place_kind kind;
    const struct open_stack *stack;   // of its first rank, with PLACE_CALLS
    const struct kept_sample *sample; // likewise, with a wait or a sample
    int crash_signal;                 // or 0: a launcher's signals are no crash
    bool is_waiting;                  // for other ranks, by the look of it
    bool is_odd;
};

// The odd ones first, and then the largest.
typedef VECTOR(struct rank_group) rank_groups;

struct profile;

// The profile has its stacks, and the groups refer to it.
rank_groups rank_groups_of(const struct profile *profile);
void rank_groups_deinit(rank_groups *groups);

// The ranks of the odd groups, for the caller to deinit.
struct rank_set odd_ranks(const rank_groups *groups);

// Innermost first. The name is TIMELINE_NONE past the last.
uint32_t rank_group_frame(const struct rank_group *group, size_t position);
