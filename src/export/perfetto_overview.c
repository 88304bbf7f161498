// grain.c bounds what this file writes. Keep the two in step.
#include "export/perfetto_overview.h"

#include "base/units.h"
#include "export/held_args.h"
#include "export/summary.h"

struct held_details {
    bool present;
    uint64_t link;
    struct held_args args;
};

// One depth of a stack. A frame's length is unknown until it ends, so its beginning is held back.
struct level {
    struct held_details entry; // of the frame that is open here
    struct summary run;        // the short frames before it
    // The run's first frame, which is written as itself if it stays alone.
    struct timeline_frame first;
    struct held_details first_entry, first_exit;
    bool first_has_children;
};

struct stack_state {
    stack_tracks tracks;
    VECTOR(struct level) levels;
    size_t written; // the outermost frames, whose beginnings are in the trace
};

// A run of marks, spans or work.
struct run {
    struct summary summary;
    struct timeline_work first; // of marks and spans, only the name and `unfinished`
    struct held_args first_args;
};

struct thread_runs {
    struct run marks, spans;
    bool has_gap;
    uint64_t gap_ns, lost;
};

struct sample {
    uint64_t time_ns;
    double value;
};

// A counter's values in one cell.
struct samples {
    uint32_t thread, name;
    struct sample least, greatest, last;
};

struct overview {
    struct trace *trace;
    uint64_t grain_ns, cell_ns;
    uint32_t kept_flags;
    struct thread_runs **threads;
    struct map streams;  // to struct run
    struct map counters; // to struct samples
};

static void hold_details(struct held_details *held, const struct timeline_details *details)
{
    held->present = details != NULL;
    if (details) {
        held->link = details->link;
        hold_args(&held->args, details->args);
    }
}

static const struct timeline_details *details_of(const struct held_details *held,
                                                 struct timeline_details *room)
{
    *room = (struct timeline_details){ held->link, args_of(&held->args) };
    return held->present ? room : NULL;
}

static bool in_one_cell(const struct overview *overview, uint64_t a_ns, uint64_t b_ns)
{
    return (a_ns ^ b_ns) < overview->cell_ns;
}

// Finishes the slice whose first event is open, and empties the summary.
static void finish_summary(struct trace *trace, uint64_t track, struct summary *summary)
{
    summary_describe(summary, &trace->events);
    event_close(&trace->events);
    write_end(&trace->events, track, summary->end_ns);
    summary_clear(summary);
}

static void write_summary(struct trace *trace, uint64_t track, struct summary *summary)
{
    event_open(&trace->events, EVENT_BEGIN, track, summary->start_ns);
    finish_summary(trace, track, summary);
}

static void flush_level(struct trace *trace, struct timeline_stack *stack, size_t depth)
{
    struct stack_state *state = stack->user;
    struct level *level = &state->levels.items[depth];
    if (!level->run.member_count)
        return;
    uint64_t track = track_of_frame(&trace->tracks, stack, &state->tracks, depth);
    if (level->run.member_count > 1 || level->first_has_children) {
        write_summary(trace, track, &level->run);
        return;
    }
    struct timeline_details room;
    trace_begin_frame(trace, track, &level->first, details_of(&level->first_entry, &room));
    trace_end_frame(trace, track, &level->first, level->run.end_ns,
                    details_of(&level->first_exit, &room));
    summary_clear(&level->run);
}

// The outermost `count` frames have proved long. Writes them, and the run inside the last.
static void write_down_to(struct trace *trace, struct timeline_stack *stack, size_t count)
{
    struct stack_state *state = stack->user;
    for (; state->written < count; state->written++) {
        size_t depth = state->written;
        flush_level(trace, stack, depth);
        struct timeline_details room;
        trace_begin_frame(trace, track_of_frame(&trace->tracks, stack, &state->tracks, depth),
                          &stack->frames[depth],
                          details_of(&state->levels.items[depth].entry, &room));
    }
    flush_level(trace, stack, count);
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    (void)context;
    if (!stack->user)
        stack->user = xcalloc(1, sizeof(struct stack_state));
    struct stack_state *state = stack->user;
    vector_extend_to(&state->levels, stack->depth + 1);
    hold_details(&state->levels.items[stack->depth - 1].entry, details);
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    struct overview *overview = context;
    struct trace *trace = overview->trace;
    struct stack_state *state = stack->user;
    size_t depth = stack->depth - 1;
    const struct timeline_frame *frame = &stack->frames[depth];
    if (end_ns - frame->start_ns >= overview->grain_ns || depth < state->written ||
        frame->flags & overview->kept_flags) {
        write_down_to(trace, stack, depth + 1);
        trace_end_frame(trace, track_of_frame(&trace->tracks, stack, &state->tracks, depth), frame,
                        end_ns, details);
        state->written = depth;
        return;
    }

    struct level *level = &state->levels.items[depth];
    struct summary *inside = &level[1].run;
    // By length, not by cell: only that proves the frames around the run to be long.
    if (level->run.member_count && frame->start_ns - level->run.start_ns >= overview->cell_ns)
        write_down_to(trace, stack, depth);
    if (!level->run.member_count) {
        struct timeline_details room;
        level->first = *frame;
        level->first_has_children = inside->member_count;
        hold_details(&level->first_entry, details_of(&level->entry, &room));
        hold_details(&level->first_exit, details);
    }
    bool counts =
        !(frame->flags & FRAME_INHERITED) && trace->catalog->names[frame->name].kind != NAME_STALL;
    summary_add(&level->run, frame->name, frame->start_ns, end_ns, inside->count + counts);
    summary_clear(inside);
}

static void on_stack_end(void *context, struct timeline_stack *stack)
{
    struct overview *overview = context;
    struct stack_state *state = stack->user;
    if (!state)
        return;
    flush_level(overview->trace, stack, 0);
    vector_for_each (level, &state->levels) {
        held_args_deinit(&level->entry.args);
        held_args_deinit(&level->first_entry.args);
        held_args_deinit(&level->first_exit.args);
    }
    vector_deinit(&state->levels);
    vector_deinit(&state->tracks);
    free(state);
}

static struct thread_runs *runs_of(struct overview *overview, uint32_t thread)
{
    if (!overview->threads[thread])
        overview->threads[thread] = xcalloc(1, sizeof(struct thread_runs));
    return overview->threads[thread];
}

static bool ends_run(const struct overview *overview, const struct run *run, uint64_t start_ns,
                     uint64_t end_ns)
{
    return end_ns - start_ns >= overview->grain_ns ||
           !in_one_cell(overview, run->summary.start_ns, start_ns);
}

static void join_run(struct run *run, const struct timeline_work *item)
{
    if (!run->summary.member_count) {
        hold_args(&run->first_args, item->args);
        run->first = *item;
        run->first.args = args_of(&run->first_args);
    }
    summary_add(&run->summary, item->name, item->start_ns, drawn_end(item), 1);
}

static void flush_marks(struct trace *trace, uint32_t thread, struct run *run)
{
    struct summary *summary = &run->summary;
    if (summary->member_count == 1)
        trace_mark(trace, thread, run->first.name, summary->start_ns, run->first.args);
    else if (summary->member_count)
        write_summary(trace, track_beside_thread(&trace->tracks, thread, SIDE_MARKS), summary);
    summary_clear(summary);
}

static void on_mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                    struct args args)
{
    struct overview *overview = context;
    struct run *run = &runs_of(overview, thread)->marks;
    if (ends_run(overview, run, time_ns, time_ns))
        flush_marks(overview->trace, thread, run);
    join_run(run, &(struct timeline_work){ .name = name, .start_ns = time_ns, .args = args });
}

static void flush_spans(struct trace *trace, uint32_t thread, struct run *run)
{
    struct summary *summary = &run->summary;
    if (summary->member_count == 1) {
        struct timeline_span span = { thread,          run->first.name,       summary->start_ns,
                                      summary->end_ns, run->first.unfinished, run->first.args };
        trace_span(trace, &span);
    } else if (summary->member_count) {
        uint64_t track = track_for_span(&trace->tracks, thread, summary->start_ns, summary->end_ns);
        write_summary(trace, track, summary);
    }
    summary_clear(summary);
}

static void on_span(void *context, const struct timeline_span *span)
{
    struct overview *overview = context;
    struct run *run = &runs_of(overview, span->thread)->spans;
    if (ends_run(overview, run, span->start_ns, span->end_ns))
        flush_spans(overview->trace, span->thread, run);
    if (span->end_ns - span->start_ns >= overview->grain_ns)
        trace_span(overview->trace, span);
    else
        join_run(run, &(struct timeline_work){ .name = span->name,
                                               .start_ns = span->start_ns,
                                               .end_ns = span->end_ns,
                                               .unfinished = span->unfinished,
                                               .args = span->args });
}

// A summary has one arrow, from the launch of its first operation.
static void flush_work(struct trace *trace, struct run *run)
{
    struct summary *summary = &run->summary;
    if (summary->member_count == 1) {
        trace_work(trace, &run->first);
    } else if (summary->member_count) {
        uint64_t track = track_for_work(&trace->tracks, run->first.device, run->first.stream,
                                        summary->start_ns, summary->end_ns);
        trace_open_work(trace, track, summary->start_ns, &run->first);
        finish_summary(trace, track, summary);
    }
    summary_clear(summary);
}

static void on_work(void *context, const struct timeline_work *work)
{
    struct overview *overview = context;
    struct map_entry *entry =
        map_insert(&overview->streams, stream_key(work->device, work->stream));
    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(struct run));
    struct run *run = entry->pointer;
    if (ends_run(overview, run, work->start_ns, drawn_end(work)))
        flush_work(overview->trace, run);
    if (drawn_end(work) - work->start_ns >= overview->grain_ns)
        trace_work(overview->trace, work);
    else
        join_run(run, work);
}

static void flush_gap(struct trace *trace, uint32_t thread, struct thread_runs *runs)
{
    if (runs->has_gap)
        trace_gap(trace, thread, runs->gap_ns, runs->lost);
    runs->lost = 0;
}

static void on_gap(void *context, uint32_t thread, uint64_t time_ns, uint64_t lost)
{
    struct overview *overview = context;
    struct thread_runs *runs = runs_of(overview, thread);
    if (!in_one_cell(overview, runs->gap_ns, time_ns))
        flush_gap(overview->trace, thread, runs);
    runs->has_gap = true;
    runs->gap_ns = time_ns;
    runs->lost += lost;
}

static bool same_sample(struct sample a, struct sample b)
{
    return a.time_ns == b.time_ns && !(a.value < b.value || a.value > b.value);
}

// The extremes keep every spike, and the last value is the one that holds afterwards.
static void flush_samples(struct trace *trace, const struct samples *samples)
{
    const struct sample kept[] = { samples->least, samples->greatest, samples->last };
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        bool repeated = false;
        for (size_t later = i + 1; later < COUNT_OF(kept); later++)
            repeated |= same_sample(kept[i], kept[later]);
        if (!repeated)
            trace_counter(trace, samples->thread, samples->name, kept[i].time_ns, kept[i].value);
    }
}

static void on_counter(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                       double value)
{
    struct overview *overview = context;
    struct sample sample = { time_ns, value };
    struct map_entry *entry =
        map_insert(&overview->counters, counter_key(overview->trace->catalog, thread, name));
    struct samples *samples = entry->pointer;
    if (samples && in_one_cell(overview, samples->last.time_ns, time_ns)) {
        if (value < samples->least.value)
            samples->least = sample;
        if (value > samples->greatest.value)
            samples->greatest = sample;
        if (time_ns >= samples->last.time_ns)
            samples->last = sample;
        return;
    }
    if (samples)
        flush_samples(overview->trace, samples);
    else
        samples = entry->pointer = xcalloc(1, sizeof(*samples));
    *samples = (struct samples){ thread, name, sample, sample, sample };
}

static void flush_and_free(struct overview *overview)
{
    struct trace *trace = overview->trace;
    for (uint32_t thread = 0; thread < trace->catalog->thread_count; thread++) {
        struct thread_runs *runs = overview->threads[thread];
        if (!runs)
            continue;
        flush_marks(trace, thread, &runs->marks);
        flush_spans(trace, thread, &runs->spans);
        flush_gap(trace, thread, runs);
        held_args_deinit(&runs->marks.first_args);
        held_args_deinit(&runs->spans.first_args);
        free(runs);
    }
    map_for_each (entry, &overview->streams) {
        struct run *run = entry->pointer;
        flush_work(trace, run);
        held_args_deinit(&run->first_args);
        free(run);
    }
    map_for_each (entry, &overview->counters) {
        flush_samples(trace, entry->pointer);
        free(entry->pointer);
    }
    free(overview->threads);
    map_deinit(&overview->streams);
    map_deinit(&overview->counters);
}

static void write_note(const struct overview *overview, uint64_t slice_count)
{
    struct trace *trace = overview->trace;
    autofree char *label =
        xasprintf("Overview of %s slices: those under %s are merged. For full detail, export with "
                  "--from and --to, --range or --split",
                  format_count(slice_count).text, format_duration(overview->grain_ns).text);
    uint64_t track = trace_open_note(trace, "Overview");
    event_label(&trace->events, "note", label);
    event_number(&trace->events, "grain_ns", overview->grain_ns);
    trace_close_note(trace, track);
}

struct error *write_overview(struct trace *trace, struct timeline *timeline,
                             const struct timeline_selection *selection,
                             const struct census *census)
{
    struct overview overview = {
        .trace = trace,
        .grain_ns = UINT64_C(1) << census->grain.log2_ns,
        .cell_ns = UINT64_C(1) << (census->grain.log2_ns + CELL_DOUBLINGS),
        .kept_flags = census->grain.keeps_unfinished ? FRAME_UNFINISHED : 0,
        .threads = xcalloc(trace->catalog->thread_count, sizeof(struct thread_runs *)),
    };
    struct timeline_visitor visitor = {
        .context = &overview,
        .enter = on_enter,
        .leave = on_leave,
        .stack_end = on_stack_end,
        .mark = on_mark,
        .counter = on_counter,
        .gap = on_gap,
        .span = on_span,
        .work = on_work,
    };
    trace->missing_launch = LAUNCH_IS_MERGED;
    write_note(&overview, census->slice_count);
    struct error *error = timeline_read(timeline, selection, &visitor);
    flush_and_free(&overview);
    return error;
}
