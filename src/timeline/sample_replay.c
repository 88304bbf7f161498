#include "timeline/sample_replay.h"

#include "trail/sample_chunk.h"

#include <sys/param.h>

static uint64_t share_of(uint64_t value, uint64_t part, uint64_t whole)
{
    return (uint64_t)((unsigned __int128)value * part / whole);
}

// False if nothing of it is in the window.
static bool clip(const struct pass *pass, struct timeline_sample *sample)
{
    uint64_t length_ns = sample->end_ns - sample->start_ns;
    if (!length_ns && sample->kind == SAMPLE_THREAD_TIME)
        return false;
    if (!length_ns)
        return pass->from_ns <= sample->start_ns && sample->start_ns < pass->to_ns;
    sample->start_ns = MAX(sample->start_ns, pass->from_ns);
    sample->end_ns = MIN(sample->end_ns, pass->to_ns);
    if (sample->start_ns >= sample->end_ns)
        return false;
    // The two clocks can disagree a little, and the parts must not exceed the whole.
    uint64_t kept_ns = sample->end_ns - sample->start_ns;
    uint64_t running_ns = MIN(sample->running_ns, length_ns);
    uint64_t queued_ns = MIN(sample->queued_ns, length_ns - running_ns);
    sample->running_ns = share_of(running_ns, kept_ns, length_ns);
    sample->queued_ns = share_of(queued_ns, kept_ns, length_ns);
    return true;
}

static void translate(const struct source *source, const sample_stack *stored, size_t shared,
                      sample_stack *shown)
{
    for (shown->count = shared; shown->count < stored->count;) {
        struct sample_frame frame = stored->items[shown->count];
        frame.name = source_name(source, frame.name, 1U << NAME_FUNCTION);
        frame.file = source_name(source, frame.file, 1U << NAME_LABEL);
        *vector_push(shown) = frame;
    }
}

bool sample_replay_chunk(const struct pass *pass, struct cursor columns[static CHUNK_MAX_COLUMNS])
{
    struct source *source = pass->source;
    sample_stack stored_stack = { 0 };
    sample_stack stack = { 0 };
    bool is_sound = true;
    size_t shared;
    for (struct stored_sample stored = { 0 };
         sample_chunk_get(columns, &stored, &stored_stack, &shared);) {
        translate(source, &stored_stack, shared, &stack);
        const struct source_thread *thread = source_thread(source, stored.thread);
        struct timeline_sample sample = {
            .kind = stored.kind,
            .flags = stored.flags,
            .thread = thread ? thread->index : TIMELINE_NONE,
            .start_ns = clock_map_convert(&source->clock, stored.start_ticks),
            .end_ns = clock_map_convert(&source->clock, stored.end_ticks),
            .count = stored.count,
            .running_ns = stored.running_ns,
            .queued_ns = stored.queued_ns,
            .object = stored.object,
            .frames = stack.items,
            .depth = stored.kind == SAMPLE_THREAD_TIME ? 0 : stack.count,
        };
        // The window first: a flight recorder has dropped the threads of what precedes its own.
        if (!clip(pass, &sample))
            continue;
        if (!thread || (!sample.depth && sample.kind != SAMPLE_THREAD_TIME))
            is_sound = false;
        else if (pass_wants_thread(pass, sample.thread))
            pass->visitor->sample(pass->visitor->context, &sample);
    }
    vector_deinit(&stored_stack);
    vector_deinit(&stack);
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        is_sound &= !columns[i].failed && !cursor_left(&columns[i]);
    return is_sound;
}
