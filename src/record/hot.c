#include "record/hot.h"

#include "record/host_clock.h"
#include "wire/counters.h"

enum {
    // A function is hot once this many of its calls in a row are both close together and short.
    WINDOW_CALLS = 1000,
    MAX_WINDOW_NS = 100 * 1000 * 1000,
    MAX_MEAN_NS = 1000,

    NOTABLE_PERCENT = 20,
    NOTABLE_NS = 100 * 1000 * 1000,
};

uint8_t hot_hook_mode(const struct record_options *options)
{
    if (options->hot != HOT_TIME)
        return WIRE_HOOKS_HOT;
    return options->filter && options->filter->patterns.count ? WIRE_HOOKS_FILTER : WIRE_HOOKS_TIME;
}

void hot_init(struct hot *hot, const struct record_options *options, struct sink *sink)
{
    *hot = (struct hot){ .policy = options->hot,
                         .filter = options->filter,
                         .sink = sink,
                         .selects = hot_hook_mode(options) != WIRE_HOOKS_TIME };
}

void hot_deinit(struct hot *hot)
{
    vector_deinit(&hot->functions);
    map_deinit(&hot->modules);
    count_chunk_deinit(&hot->chunk);
}

void hot_meet(struct hot *hot, uint32_t id, const struct name *name, bool has_symbol)
{
    struct hot_function *function = hot_function(hot, id);
    if (!function->has_hooks)
        function->is_skipped = !function_filter_keeps(hot->filter, name);
    function->has_hooks = true;
    function->has_symbol = has_symbol;
}

void hot_set_timing(struct hot *hot, uint32_t name, enum timing timing)
{
    struct hot_function *function = hot_function(hot, name);
    if (function->timing >= timing)
        return;
    function->timing = (uint8_t)timing;
    sink_entry(hot->sink, &(struct entry){ .type = ENTRY_TIMING, .id = name, .timing = timing });
}

void hot_judge(struct hot *hot, uint32_t name, uint64_t start_ticks, uint64_t end_ticks)
{
    struct hot_function *function = hot_function(hot, name);
    if (!function->window_calls++)
        function->window_start_ticks = start_ticks;
    function->window_ticks += end_ticks - start_ticks;
    if (function->window_calls < WINDOW_CALLS)
        return;
    // Threads are drained in turn, so the window can end before it starts.
    bool is_frequent =
        end_ticks < function->window_start_ticks + host_clock_ticks_in(MAX_WINDOW_NS);
    bool is_short = host_clock_ns_in(function->window_ticks) / WINDOW_CALLS < MAX_MEAN_NS;
    if (is_frequent && is_short && function->has_symbol && !function->is_needed_as_frame)
        hot_set_timing(hot, name, hot->policy == HOT_COUNT ? TIMING_COUNTED : TIMING_OFF);
    function->window_calls = 0;
    function->window_ticks = 0;
    function->is_needed_as_frame = false;
}

unsigned hot_avoidable_percent(const struct hot *hot, uint64_t duration_ns)
{
    // First by a cost that no hook exceeds, since measuring the real one takes time.
    if (hot->policy != HOT_TIME || hot->most_timed_calls * MAX_MEAN_NS < NOTABLE_NS)
        return 0;
    uint64_t cost_ns = hot->most_timed_calls * 2 * host_clock_event_cost_ps() / 1000;
    uint64_t percent = cost_ns < duration_ns ? cost_ns * 100 / duration_ns : 100;
    return cost_ns >= NOTABLE_NS && percent >= NOTABLE_PERCENT ? (unsigned)percent : 0;
}
