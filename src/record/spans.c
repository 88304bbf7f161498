#include "record/spans.h"

enum {
    MAX_OPEN_SPANS = 1 << 20
};

struct span {
    struct stored_work work;
    byte_buffer args;
};

static void put(struct work_output *output, const struct span *span, uint32_t flags,
                uint64_t end_ticks)
{
    struct stored_work work = span->work;
    work.flags = WORK_IS_SPAN | WORK_HAS_THREAD | flags;
    work.end_ticks = end_ticks > work.start_ticks ? end_ticks : work.start_ticks;
    work_output_put(output, &work, cursor_over(span->args.items, span->args.count));
}

static void destroy(struct span *span)
{
    vector_deinit(&span->args);
    free(span);
}

bool spans_start(struct spans *spans, uint64_t id, struct stored_work span, struct args args)
{
    if (!id || spans->open.count >= MAX_OPEN_SPANS || map_find(&spans->open, id))
        return false;
    struct span *open = map_insert(&spans->open, id)->pointer = xcalloc(1, sizeof(*open));
    open->work = span;
    put_args(&open->args, args);
    return true;
}

static bool try_stop(struct spans *spans, struct span_stop stop)
{
    struct map_entry *entry = map_find(&spans->open, stop.id);
    if (!entry)
        return false;
    struct span *span = entry->pointer;
    put(spans->output, span, 0, stop.ticks);
    slow_ranges_check(spans->slow_ranges, span->work.name, span->work.start_ticks, stop.ticks);
    destroy(span);
    map_remove(&spans->open, entry);
    return true;
}

void spans_stop(struct spans *spans, uint64_t id, uint64_t ticks)
{
    struct span_stop stop = { id, ticks };
    if (!try_stop(spans, stop))
        *vector_push(&spans->early_stops) = stop;
}

void spans_join(struct spans *spans)
{
    for (size_t i = 0; i < spans->ripe_count; i++)
        try_stop(spans, spans->early_stops.items[i]);
    vector_remove_front(&spans->early_stops, spans->ripe_count);
    spans->ripe_count = spans->early_stops.count;
}

void spans_show_open(const struct spans *spans, struct work_output *output, uint64_t now_ticks)
{
    map_for_each (entry, &spans->open)
        put(output, entry->pointer, WORK_UNFINISHED, now_ticks);
}

void spans_finish(struct spans *spans, uint64_t end_ticks)
{
    spans->ripe_count = spans->early_stops.count;
    spans_join(spans);
    spans_show_open(spans, spans->output, end_ticks);
    map_for_each (entry, &spans->open)
        destroy(entry->pointer);
    map_deinit(&spans->open);
    vector_deinit(&spans->early_stops);
}
