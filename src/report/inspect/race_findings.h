// The races in the shared memory of each kernel, and what keeps the analysis from being sure.
// Memory follows the blocks that run at once, and the code.
#pragma once

#include "base/vector.h"
#include "report/inspect/race_shadow.h"
#include "timeline/inspection.h"

enum race_gap {
    // These may order accesses in ways that are not modelled, so races are only possible ones.
    RACE_GAP_FENCE,
    RACE_GAP_ATOMIC,
    RACE_GAP_POLLING,
    RACE_GAP_CLUSTER,
    RACE_GAP_BARRIER,
    RACE_GAP_MBARRIER,
    RACE_GAP_DAMAGE,
    // These hide accesses, so there may be more races.
    RACE_GAP_TENSOR_COPY,
    RACE_GAP_WGMMA,
    RACE_GAP_BULK_STORE,
    RACE_GAP_NO_LISTING,
    RACE_GAP_UNFINISHED,
    RACE_GAP_LIMIT,
    RACE_GAP_COUNT,
    RACE_FIRST_HIDING_GAP = RACE_GAP_TENSOR_COPY,
};

enum race_action {
    RACE_READS,
    RACE_WRITES,
    RACE_UPDATES,
    RACE_COPIES,
    RACE_ACTION_COUNT
};

// The instructions of one line that do the same, named by the first that ran. An instruction with
// no line is a site of its own.
struct race_site {
    const struct inspected_function *function;
    struct instruction instruction;
    enum race_action action;
    bool is_polled; // a warp has read the same bytes here twice running
};

struct race {
    uint32_t sites[2]; // the one that writes is first, or else the one with the lower offset
    uint64_t count;    // of accesses by a warp that raced with an earlier one
    uint64_t last_access;
    // The first that was seen.
    const struct inspected_launch *launch;
    uint64_t block;
    uint32_t warps[2], address;
};

struct kernel_races {
    const struct inspected_function *kernel; // NULL for a function that was not launched
    uint64_t launches, accesses;
    VECTOR(struct race) races;                  // the most frequent first
    struct map race_indexes;                    // by pair of sites, while reading
    unsigned gaps;                              // a bit for each race_gap
    struct race_site gap_sites[RACE_GAP_COUNT]; // the first of each; `function` may be NULL
};

struct race_findings {
    VECTOR(struct kernel_races) kernels; // by function
    VECTOR(struct race_site) sites;
};

struct race_findings *race_findings_create(struct inspection *inspection);
void race_findings_destroy(struct race_findings *findings);

static inline bool races_are_certain(const struct kernel_races *kernel)
{
    // Only the SASS would show a fence that explains them.
    if (kernel->races.count && kernel->gaps & 1U << RACE_GAP_NO_LISTING)
        return false;
    return !(kernel->gaps & ((1U << RACE_FIRST_HIDING_GAP) - 1));
}
