// The costs here are the most that perfetto_overview.c writes for each thing. Keep the two in step.
#include "export/grain.h"

#include "export/perfetto_trace.h"

enum {
    COARSEST_LOG2_NS = 63 - CELL_DOUBLINGS,

    // A long frame, and the new summaries that start inside and after it.
    COST_OF_LONG_FRAME = 3,
    // Work and its summaries may each need an instant that stands for the launch.
    COST_OF_WORK = 2,
    // The least, the greatest and the last value.
    COST_OF_COUNTER_CELL = 3,
    COST_OF_NOTE = 1,
};

struct thread_times {
    uint64_t mark_ns, gap_ns, span_ns;
};

struct tally {
    const struct timeline_catalog *catalog;
    uint64_t slice_count, unfinished_count;
    uint64_t costs[64]; // each is paid at its grain and at every finer one
    // The latest start on each track, or 0.
    struct thread_times *threads;
    struct map streams, counters;
};

static unsigned log2_of(uint64_t number)
{
    return 63 - (unsigned)__builtin_clzll(number | 1);
}

// Two times are in different cells at every grain up to their highest differing bit.
static void count_start(struct tally *tally, uint64_t *latest_ns, uint64_t start_ns, unsigned cost)
{
    uint64_t difference = *latest_ns ? *latest_ns ^ start_ns : UINT64_MAX;
    tally->costs[log2_of(difference >> CELL_DOUBLINGS)] += cost;
    tally->slice_count++;
    *latest_ns = start_ns;
}

static void on_enter(void *tally, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    (void)details;
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    frame->user = false; // whether it is kept for an unfinished frame
    uint64_t latest_ns = (uintptr_t)stack->user;
    count_start(tally, &latest_ns, frame->start_ns, 1);
    stack->user = (void *)(uintptr_t)latest_ns;
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    struct tally *tally = context;
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    tally->costs[log2_of(end_ns - frame->start_ns)] += COST_OF_LONG_FRAME;
    // A frame that is kept keeps all those around it, even if they finish.
    if (frame->flags & FRAME_UNFINISHED) {
        for (size_t level = stack->depth; level-- > 0 && !stack->frames[level].user;) {
            stack->frames[level].user = true;
            tally->unfinished_count++;
        }
    }
}

static void on_mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                    struct args args)
{
    (void)name, (void)args;
    struct tally *tally = context;
    count_start(tally, &tally->threads[thread].mark_ns, time_ns, 1);
}

static void on_counter(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                       double value)
{
    (void)value;
    struct tally *tally = context;
    struct map_entry *latest =
        map_insert(&tally->counters, counter_key(tally->catalog, thread, name));
    count_start(tally, &latest->value, time_ns, COST_OF_COUNTER_CELL);
}

static void on_gap(void *context, uint32_t thread, uint64_t time_ns, uint64_t lost)
{
    (void)lost;
    struct tally *tally = context;
    count_start(tally, &tally->threads[thread].gap_ns, time_ns, 1);
}

// A long span or operation also ends a summary, and so starts another.
static void on_span(void *context, const struct timeline_span *span)
{
    struct tally *tally = context;
    count_start(tally, &tally->threads[span->thread].span_ns, span->start_ns, 1);
    tally->costs[log2_of(span->end_ns - span->start_ns)] += 2;
}

static void on_work(void *context, const struct timeline_work *work)
{
    struct tally *tally = context;
    struct map_entry *latest = map_insert(&tally->streams, stream_key(work->device, work->stream));
    count_start(tally, &latest->value, work->start_ns, COST_OF_WORK);
    tally->costs[log2_of(drawn_end(work) - work->start_ns)] += 2 * COST_OF_WORK;
}

static struct census choose_grain(const struct tally *tally, uint64_t max_slices)
{
    uint64_t cost = COST_OF_NOTE;
    for (size_t i = COARSEST_LOG2_NS; i < COUNT_OF(tally->costs); i++)
        cost += tally->costs[i];
    struct census census = { tally->slice_count, cost, { .log2_ns = COARSEST_LOG2_NS } };
    uint64_t unfinished_cost = tally->unfinished_count * COST_OF_LONG_FRAME;
    if (cost + 4 * unfinished_cost <= max_slices) {
        census.grain.keeps_unfinished = true;
        cost += unfinished_cost;
    }
    while (census.grain.log2_ns > 1 &&
           (cost += tally->costs[census.grain.log2_ns - 1]) <= max_slices)
        census.grain.log2_ns--;
    return census;
}

struct error *take_census(struct timeline *timeline, const struct timeline_selection *selection,
                          uint64_t max_slices, struct census *ret)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    struct tally tally = {
        .catalog = catalog,
        .threads = xcalloc(catalog->thread_count, sizeof(struct thread_times)),
    };
    struct timeline_visitor visitor = {
        .context = &tally,
        .enter = on_enter,
        .leave = on_leave,
        .mark = on_mark,
        .counter = on_counter,
        .gap = on_gap,
        .span = on_span,
        .work = on_work,
    };
    struct error *error = timeline_read(timeline, selection, &visitor);
    *ret = choose_grain(&tally, max_slices);
    free(tally.threads);
    map_deinit(&tally.streams);
    map_deinit(&tally.counters);
    return error;
}
