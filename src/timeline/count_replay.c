#include "timeline/count_replay.h"

#include "trail/count_chunk.h"

#include <sys/param.h>

// Of the calls in a stretch, those before a time. Windows that tile a trail so add up to its total.
static uint64_t calls_before(uint64_t calls, uint64_t start_ns, uint64_t end_ns, uint64_t time_ns)
{
    if (time_ns <= start_ns)
        return 0;
    if (time_ns >= end_ns)
        return calls;
    return (uint64_t)((unsigned __int128)calls * (time_ns - start_ns) / (end_ns - start_ns));
}

static uint32_t function_of(const struct source *source, uint32_t id)
{
    return id == COUNT_NO_CALLER ? TIMELINE_NONE : source_name(source, id, 1U << NAME_FUNCTION);
}

bool count_replay_chunk(const struct pass *pass, struct cursor columns[static CHUNK_MAX_COLUMNS])
{
    struct source *source = pass->source;
    bool is_sound = true;
    for (struct count_stretch stretch; count_chunk_get_stretch(columns, &stretch);) {
        uint64_t start_ns = clock_map_convert(&source->clock, stretch.start_ticks);
        uint64_t end_ns = MAX(clock_map_convert(&source->clock, stretch.end_ticks), start_ns + 1);
        const struct source_thread *thread = source_thread(source, stretch.thread);
        // The window first: a flight recorder has dropped the threads of what precedes its own.
        bool is_in_window = start_ns < pass->to_ns && end_ns > pass->from_ns;
        is_sound &= thread || !is_in_window;
        bool is_wanted = is_in_window && thread && pass_wants_thread(pass, thread->index);

        struct stored_count stored;
        for (uint32_t i = 0; i < stretch.arc_count && count_chunk_get_arc(columns, &stored); i++) {
            if (!is_wanted)
                continue;
            struct timeline_count count = {
                .thread = thread->index,
                .caller = function_of(source, stored.caller),
                .callee = source_name(source, stored.callee, 1U << NAME_FUNCTION),
                .start_ns = MAX(start_ns, pass->from_ns),
                .end_ns = MIN(end_ns, pass->to_ns),
                .calls = calls_before(stored.calls, start_ns, end_ns, pass->to_ns) -
                         calls_before(stored.calls, start_ns, end_ns, pass->from_ns),
                .is_estimate = start_ns < pass->from_ns || end_ns > pass->to_ns,
            };
            pass->visitor->count(pass->visitor->context, &count);
        }
    }
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        is_sound &= !columns[i].failed && !cursor_left(&columns[i]);
    return is_sound;
}
