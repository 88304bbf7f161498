// What each sampled address stands for: its frames, and how to get to its caller.
#pragma once

#include "record/sample_stacks.h"

struct code {
    struct unwind_rule *rule; // or NULL
    uint32_t frame_count;
    struct sample_frame frames[]; // innermost first
};

// NULL if the address is in no module. Valid until the next call.
const struct code *code_cache_find(const struct sample_origin *origin, uint64_t address,
                                   bool is_return_address);

void code_cache_destroy(struct code_cache *cache);
