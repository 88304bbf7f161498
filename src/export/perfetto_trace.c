#include "export/perfetto_trace.h"

#include <stdio.h>

enum {
    // Work follows its launch by seconds at most, and this is seconds' worth of launches.
    LAUNCHES_PER_GENERATION = 1 << 19
};

struct error *trace_init(struct trace *trace, struct output *output,
                         const struct timeline_catalog *catalog,
                         const struct timeline_selection *selection, const char *remark)
{
    *trace = (struct trace){ .catalog = catalog,
                             .from_ns = selection->from_ns,
                             .to_ns = selection->to_ns };
    struct error *error = packets_init(&trace->packets, output);
    if (error)
        return error;
    // In this order: after events_init() has started the sequence, a thread's descriptor would make
    // Perfetto add that thread to the arguments of every kernel.
    tracks_init(&trace->tracks, &trace->packets, catalog, selection, remark);
    events_init(&trace->events, &trace->packets, catalog);
    return NULL;
}

void trace_deinit(struct trace *trace)
{
    map_deinit(&trace->launches[0]);
    map_deinit(&trace->launches[1]);
    events_deinit(&trace->events);
    tracks_deinit(&trace->tracks);
    packets_deinit(&trace->packets);
}

uint64_t trace_open_note(struct trace *trace, const char *track_name)
{
    uint64_t track = track_for_note(&trace->tracks, track_name);
    event_open(&trace->events, EVENT_BEGIN, track,
               track_time(&trace->tracks, track, trace->from_ns));
    return track;
}

void trace_close_note(struct trace *trace, uint64_t track)
{
    uint64_t end_ns = trace->to_ns ? trace->to_ns : trace->catalog->end_ns;
    event_close(&trace->events);
    write_end(&trace->events, track, track_time(&trace->tracks, track, end_ns));
}

static void start_arrows(struct trace *trace, uint64_t link, uint64_t time_ns)
{
    if (trace->launches[0].count == LAUNCHES_PER_GENERATION) {
        map_deinit(&trace->launches[1]);
        trace->launches[1] = trace->launches[0];
        trace->launches[0] = (struct map){ 0 };
    }
    map_insert(&trace->launches[0], link)->value = time_ns;
    event_join_arrows(&trace->events, link);
}

static const struct map_entry *find_launch(const struct trace *trace, uint64_t link)
{
    const struct map_entry *launch = map_find(&trace->launches[0], link);
    return launch ? launch : map_find(&trace->launches[1], link);
}

void trace_begin_frame(struct trace *trace, uint64_t track, const struct timeline_frame *frame,
                       const struct timeline_details *details)
{
    struct events *events = &trace->events;
    if (!details) {
        write_begin(events, track, frame->start_ns, frame->name);
        return;
    }
    event_open(events, EVENT_BEGIN, track, frame->start_ns);
    event_name(events, frame->name);
    event_args(events, details->args);
    if (details->link && !find_launch(trace, details->link))
        start_arrows(trace, details->link, frame->start_ns);
    event_close(events);
}

void trace_end_frame(struct trace *trace, uint64_t track, const struct timeline_frame *frame,
                     uint64_t end_ns, const struct timeline_details *details)
{
    static const struct {
        enum frame_flags flag;
        const char *key;
    } flags[] = {
        { FRAME_INHERITED, "inherited" }, { FRAME_STAND_IN, "stand_in" },
        { FRAME_UNWOUND, "unwound" },     { FRAME_UNFINISHED, "unfinished" },
        { FRAME_CLIPPED, "clipped" },
    };
    struct events *events = &trace->events;
    uint32_t set = frame->flags | (frame->start_ns == trace->from_ns ? FRAME_CLIPPED : 0);
    if (!details && !set) {
        write_end(events, track, end_ns);
        return;
    }
    event_open(events, EVENT_END, track, end_ns);
    if (details)
        event_args(events, details->args);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (set & flags[i].flag)
            event_flag(events, flags[i].key);
    event_close(events);
}

void trace_mark(struct trace *trace, uint32_t thread, uint32_t name, uint64_t time_ns,
                struct args args)
{
    uint64_t track = track_beside_thread(&trace->tracks, thread, SIDE_MARKS);
    event_open(&trace->events, EVENT_INSTANT, track, time_ns);
    event_name(&trace->events, name);
    event_args(&trace->events, args);
    event_close(&trace->events);
}

void trace_counter(struct trace *trace, uint32_t thread, uint32_t name, uint64_t time_ns,
                   double value)
{
    write_counter(&trace->events, track_of_counter(&trace->tracks, thread, name), time_ns, value);
}

void trace_gap(struct trace *trace, uint32_t thread, uint64_t time_ns, uint64_t lost)
{
    uint64_t track = track_beside_thread(&trace->tracks, thread, SIDE_GAPS);
    event_open(&trace->events, EVENT_INSTANT, track, time_ns);
    event_label(&trace->events, "gap", lost ? "events lost" : "damaged chunk");
    if (lost)
        event_number(&trace->events, "lost", lost);
    event_close(&trace->events);
}

void trace_describe_edges(struct trace *trace, uint64_t start_ns, uint64_t end_ns, bool unfinished)
{
    if (unfinished)
        event_flag(&trace->events, "unfinished");
    if ((trace->from_ns && start_ns == trace->from_ns) || (trace->to_ns && end_ns == trace->to_ns))
        event_flag(&trace->events, "clipped");
}

void trace_span(struct trace *trace, const struct timeline_span *span)
{
    struct events *events = &trace->events;
    uint64_t track = track_for_span(&trace->tracks, span->thread, span->start_ns, span->end_ns);
    event_open(events, EVENT_BEGIN, track, span->start_ns);
    event_name(events, span->name);
    event_args(events, span->args);
    trace_describe_edges(trace, span->start_ns, span->end_ns, span->unfinished);
    event_close(events);
    write_end(events, track, span->end_ns);
}

bool trace_lacks_launch(const struct trace *trace, const struct timeline_work *work)
{
    return work->link && work->launch_thread != TIMELINE_NONE &&
           trace->from_ns <= work->launch_ns && work->launch_ns <= work->start_ns &&
           !find_launch(trace, work->link);
}

void trace_open_work(struct trace *trace, uint64_t track, uint64_t start_ns,
                     const struct timeline_work *work)
{
    struct events *events = &trace->events;
    bool lacks_launch = trace_lacks_launch(trace, work) && work->launch_ns <= start_ns;
    if (lacks_launch && trace->missing_launch == LAUNCH_IS_MERGED) {
        event_open(events, EVENT_INSTANT, track_of_thread(&trace->tracks, work->launch_thread),
                   work->launch_ns);
        event_label(events, "launch", "launch");
        start_arrows(trace, work->link, work->launch_ns);
        event_close(events);
    }
    event_open(events, EVENT_BEGIN, track, start_ns);
    const struct map_entry *launch = find_launch(trace, work->link);
    if (launch && launch->value <= start_ns)
        event_take_arrow(events, work->link);
    else if (lacks_launch && trace->missing_launch == LAUNCH_MAY_FOLLOW)
        event_join_arrows(events, work->link);
}

static void describe_repairs(struct events *events, const struct timeline_work *work)
{
    static const char *const words[REPAIR_KIND_COUNT] = {
        [REPAIR_SWAPPED] = "swapped",           [REPAIR_SLID_BACK] = "slid back",
        [REPAIR_SLID_FORWARD] = "slid forward", [REPAIR_CLAMPED] = "clamped",
        [REPAIR_UNKNOWN] = "times unknown",
    };
    char list[REPAIR_KIND_COUNT * 32] = "";
    size_t size = 0;
    for (size_t kind = 0; kind < REPAIR_KIND_COUNT; kind++)
        if (work->repairs & 1U << kind)
            size += (size_t)snprintf(list + size, sizeof(list) - size, "%s%s", size ? ", " : "",
                                     words[kind]);
    event_text(events, "repairs", list);
    event_number(events, "repair_ns", work->repair_ns);
}

void trace_work(struct trace *trace, const struct timeline_work *work)
{
    struct events *events = &trace->events;
    uint64_t track =
        track_for_work(&trace->tracks, work->device, work->stream, work->start_ns, drawn_end(work));
    trace_open_work(trace, track, work->start_ns, work);
    event_name(events, work->name);
    event_args(events, work->args);
    if (work->size_bytes)
        event_number(events, "bytes", work->size_bytes);
    trace_describe_edges(trace, work->start_ns, work->end_ns, work->unfinished);
    if (work->repairs)
        describe_repairs(events, work);
    if (work->end_ns < work->start_ns)
        event_number(events, "reversed_by_ns", work->start_ns - work->end_ns);
    event_close(events);
    write_end(events, track, drawn_end(work));
}
