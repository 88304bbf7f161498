// What each sampled address stands for: its frames, and how to get to its caller. It holds at most
// about 32 MB, and then starts afresh.
#pragma once

#include "record/sample_stacks.h"

struct code {
    struct unwind_rule *rule; // or NULL
    bool is_rough;            // its debug data has not been looked at yet
    uint32_t frame_count;
    struct sample_frame frames[]; // innermost first
};

// The modules own it.
struct code_cache *code_cache_for_next_stack(struct modules *modules);
void code_cache_destroy(struct code_cache *cache);

// NULL if the address is in no module, nor in named JIT code. Valid until the next call.
const struct code *code_cache_find(struct code_cache *cache, const struct sample_origin *origin,
                                   uint64_t address, bool is_return_address);
