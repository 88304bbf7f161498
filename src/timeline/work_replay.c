#include "timeline/work_replay.h"

#include "trail/work_chunk.h"

// False if nothing of it is in the window. Raw times may be reversed, or lie outside the run.
static bool clip(const struct pass *pass, uint64_t *start_ns, uint64_t *end_ns)
{
    uint64_t *first = *start_ns <= *end_ns ? start_ns : end_ns;
    uint64_t *last = *start_ns <= *end_ns ? end_ns : start_ns;
    if (*first >= pass->to_ns || *last < pass->from_ns ||
        (*last == pass->from_ns && *first < *last))
        return false;
    *first = *first > pass->from_ns ? *first : pass->from_ns;
    *last = *last < pass->to_ns ? *last : pass->to_ns;
    return true;
}

static void show_work(void *context, const struct timeline_work *repaired)
{
    const struct pass *pass = context;
    struct timeline_work work = *repaired;
    if (pass->visitor->work && pass_wants_thread(pass, work.launch_thread) &&
        clip(pass, &work.start_ns, &work.end_ns))
        pass->visitor->work(pass->visitor->context, &work);
}

static void show_span(const struct pass *pass, const struct stored_work *stored, uint32_t thread,
                      struct args args)
{
    struct source *source = pass->source;
    struct timeline_span span = {
        .thread = thread,
        .name = source_name(source, stored->name, 1U << NAME_RANGE),
        .start_ns = clock_map_convert(&source->clock, stored->start_ticks),
        .end_ns = clock_map_convert(&source->clock, stored->end_ticks),
        .unfinished = stored->flags & WORK_UNFINISHED,
        .args = args,
    };
    if (pass->visitor->span && pass_wants_thread(pass, thread) &&
        clip(pass, &span.start_ns, &span.end_ns))
        pass->visitor->span(pass->visitor->context, &span);
}

static uint64_t device_time_ns(struct source *source, struct source_device *device, uint64_t ticks)
{
    if (!ticks)
        return 0;
    return clock_map_convert(&source->clock, device->clock.pairs.count
                                                 ? clock_map_convert(&device->clock, ticks)
                                                 : ticks);
}

static struct error *repair(struct work_replay *replay, const struct stored_work *stored,
                            uint32_t thread, struct args args)
{
    struct source *source = replay->pass->source;
    struct source_device *device = source_device(source, stored->device);
    struct bounded_work bounded = {
        .work = { .device = device->index,
                  .stream = stored->stream,
                  .name = source_name(source, stored->name, 1U << NAME_KERNEL | 1U << NAME_COPY),
                  .start_ns = device_time_ns(source, device, stored->start_ticks),
                  .end_ns = device_time_ns(source, device, stored->end_ticks),
                  .size_bytes = stored->size_bytes,
                  .link = source_link(source, stored->link),
                  .launch_thread = thread,
                  .unfinished = stored->flags & WORK_UNFINISHED,
                  .args = args },
        .earliest_ns = clock_map_convert(&source->clock, stored->earliest_ticks),
        .latest_ns = clock_map_convert(&source->clock, stored->latest_ticks),
    };
    bounded.work.launch_ns = bounded.earliest_ns;
    if (!replay->repairer)
        replay->repairer =
            repairer_create(replay->catalog, replay->times, show_work, (void *)replay->pass);
    return repairer_add(replay->repairer, &bounded);
}

struct error *work_replay_chunk(struct work_replay *replay, const struct chunk *chunk,
                                struct cursor columns[static CHUNK_MAX_COLUMNS])
{
    struct source *source = replay->pass->source;
    struct error *error = NULL;
    bool is_sound = true;
    for (struct stored_work stored = { 0 }; !error && work_chunk_get(columns, &stored);) {
        struct arg storage[MAX_ARGS];
        struct args args = source_get_args(source, &columns[2], storage);
        if (columns[2].failed)
            break;
        // A flight recorder's chunk can hold work from before its window, whose thread it has
        // dropped.
        bool is_span = stored.flags & WORK_IS_SPAN;
        if (source->summary->skipped_ns &&
            clock_map_convert(&source->clock, is_span ? stored.end_ticks : stored.latest_ticks) <=
                source->summary->start_ns)
            continue;
        const struct source_thread *launcher = source_thread(source, stored.thread);
        uint32_t thread =
            (stored.flags & WORK_HAS_THREAD) && launcher ? launcher->index : TIMELINE_NONE;
        if (is_span && thread != TIMELINE_NONE && stored.start_ticks <= stored.end_ticks)
            show_span(replay->pass, &stored, thread, args);
        else if (!is_span && source_device(source, stored.device) &&
                 stored.earliest_ticks <= stored.latest_ticks)
            error = repair(replay, &stored, thread, args);
        else
            is_sound = false;
    }
    if (!is_sound || columns[0].failed || columns[1].failed || columns[2].failed)
        source_note_damage(source, chunk);
    return error;
}

struct error *work_replay_finish(struct work_replay *replay, struct error *error)
{
    if (!replay->repairer)
        return error;
    if (!error)
        error = repairer_finish(replay->repairer);
    repairer_destroy(replay->repairer);
    return error;
}
