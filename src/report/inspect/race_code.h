// What --races learns from a function's SASS, because no event tells of it.
#pragma once

#include "timeline/inspection.h"

enum race_trait {
    RACE_PLAIN,
    RACE_FENCE,           // as any correct hand-over through a flag has
    RACE_TENSOR_COPY,     // and tcgen05, which reads shared memory unseen too
    RACE_ARRIVES,         // bar.arrive
    RACE_ANSWERED_ATOMIC, // a shared atomic whose result is kept, and so may be a lock or a flag
    RACE_ATOMIC_LOAD,     // the plain load that starts an atomic made of compare-and-swap
};

enum race_trait race_trait_of(const struct inspected_function *function, size_t index);

// For each instruction, the set of barriers at which a warp may execute bar.arrive after it and
// before its next event. The caller frees it.
uint16_t *race_arrivals_after(const struct inspected_function *function);

// The instruction count if none is at that offset.
size_t race_index_of(const struct inspected_function *function, uint64_t offset);
