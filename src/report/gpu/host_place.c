// The paths of functions and of ranges that a thread is in. They are worked out only on demand,
// since most calls neither launch nor keep a device waiting.
#include "report/gpu/host.h"

#include <sys/param.h>

enum {
    MAX_OPEN_RANGES = 128
};

static uint32_t calls_node(struct host_thread *thread, uint32_t base)
{
    if (base != thread->nodes_base)
        thread->nodes.count = 0;
    thread->nodes_base = base;
    uint32_t node = thread->nodes.count ? *vector_last(&thread->nodes) : base;
    while (thread->nodes.count < thread->depth) {
        uint32_t name = thread->calls->frames[thread->nodes.count].name;
        if (thread->analysis->catalog->names[name].kind == NAME_FUNCTION)
            node = ledger_child(&thread->analysis->ledger, node, name);
        *vector_push(&thread->nodes) = node;
    }
    return node;
}

struct listed_range {
    uint64_t start_ns;
    uint32_t name;
    const struct timeline_stack *stack; // NULL for a span
};

struct range_list {
    const struct profile *profile;
    struct listed_range items[MAX_OPEN_RANGES];
    size_t count;
};

static uint64_t mean_ns(const struct profile *profile, uint32_t name)
{
    return profile->names[name].total_ns / MAX(profile->names[name].calls, 1);
}

// Ranges nest in the order of their starts. Those that were open when the batch began all seem to
// start then, and the kind that usually lasts longer is taken to be outside.
static bool is_outside(const struct profile *profile, const struct listed_range *a,
                       const struct listed_range *b)
{
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns;
    return a->stack != b->stack && mean_ns(profile, a->name) > mean_ns(profile, b->name);
}

static bool insert_range(struct range_list *list, struct listed_range range)
{
    if (list->count == MAX_OPEN_RANGES)
        return false;
    size_t at = list->count++;
    for (; at && is_outside(list->profile, &range, &list->items[at - 1]); at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = range;
    return true;
}

static uint32_t ranges_node(struct host_thread *thread, uint32_t base)
{
    if (thread->knows_ranges && base == thread->ranges_base)
        return thread->ranges_node;
    struct range_list list; // too large to clear for each launch
    list.profile = thread->analysis->profile;
    list.count = 0;
    bool fits = true;
    vector_for_each (span, &thread->open_spans)
        fits = insert_range(&list, (struct listed_range){ span->start_ns, span->name, NULL });
    vector_for_each (pushed, &thread->range_stacks) {
        const struct timeline_frame *frames = pushed->stack->frames;
        for (size_t i = 0; fits && i < pushed->depth; i++)
            fits = insert_range(
                &list, (struct listed_range){ frames[i].start_ns, frames[i].name, pushed->stack });
    }
    thread->analysis->report->is_estimate |= !fits;
    thread->knows_ranges = true;
    thread->ranges_node = thread->ranges_base = base;
    for (size_t i = 0; i < list.count; i++)
        thread->ranges_node =
            ledger_child(&thread->analysis->ledger, thread->ranges_node, list.items[i].name);
    return thread->ranges_node;
}

struct place host_place(struct host_thread *thread, struct place base)
{
    return (struct place){ calls_node(thread, base.calls), ranges_node(thread, base.ranges) };
}

uint64_t host_follow_spans(struct host_thread *thread, uint64_t time_ns)
{
    uint64_t next_ns = UINT64_MAX;
    size_t kept = 0;
    vector_for_each (span, &thread->open_spans)
        if (span->end_ns > time_ns)
            thread->open_spans.items[kept++] = *span;
    thread->knows_ranges &= kept == thread->open_spans.count;
    thread->open_spans.count = kept;
    for (; thread->next_span < thread->spans.count; thread->next_span++) {
        struct open_range span = thread->spans.items[thread->next_span];
        if (span.start_ns > time_ns) {
            next_ns = span.start_ns;
            break;
        }
        if (span.end_ns > time_ns && thread->open_spans.count <= MAX_OPEN_RANGES) {
            *vector_push(&thread->open_spans) = span;
            thread->knows_ranges = false;
        }
    }
    vector_for_each (span, &thread->open_spans)
        next_ns = MIN(next_ns, span->end_ns);
    return next_ns;
}
