// Which functions are timed: what --only and --skip leave, less those that --hot has caught being
// frequent and short. One verdict holds for every thread and process, and is never taken back.
#pragma once

#include "record/function_filter.h"
#include "trail/count_chunk.h"

struct hot_function {
    uint64_t window_start_ticks, window_ticks;
    uint32_t window_calls;
    uint8_t timing; // an enum timing
    bool has_hooks, has_inlined_hooks, is_skipped;
    bool has_symbol;         // else neither its exits nor its callees could be told from an address
    bool is_needed_as_frame; // in this window, no return address showed it as some call's caller
};

struct hot {
    enum hot_policy policy;
    struct function_filter *filter;
    struct sink *sink;
    bool selects;                          // some function may be skipped or untimed
    VECTOR(struct hot_function) functions; // by name
    struct map modules;                    // in which hooks have run, by their address
    uint64_t most_timed_calls;             // that the hooks of any one thread have sent

    // For call_counts.c.
    struct count_chunk chunk;
    uint64_t calls_in_chunk, begin_ticks, harvest_ticks;
};

void hot_init(struct hot *hot, const struct record_options *options, struct sink *sink);
void hot_deinit(struct hot *hot);

// The WIRE_HOOKS_ mode that these options need.
uint8_t hot_hook_mode(const struct record_options *options);

// Valid until the next call.
static inline struct hot_function *hot_function(struct hot *hot, uint32_t name)
{
    vector_extend_to(&hot->functions, (size_t)name + 1);
    return &hot->functions.items[name];
}

static inline bool hot_is_untimed(const struct hot *hot, uint32_t name)
{
    return name < hot->functions.count && hot->functions.items[name].timing >= TIMING_COUNTED;
}

// Notes that a hook has run in the function.
void hot_meet(struct hot *hot, uint32_t id, const struct name *name, bool has_symbol);

// Tells the trail, unless the function has lost more already.
void hot_set_timing(struct hot *hot, uint32_t name, enum timing timing);

// How much of a run went on timing calls, or 0 unless that is much, and --hot would help.
unsigned hot_avoidable_percent(const struct hot *hot, uint64_t duration_ns);

// For each timed call that returns, under --hot count or off.
void hot_judge(struct hot *hot, uint32_t name, uint64_t start_ticks, uint64_t end_ticks);
