// One Perfetto file, and how each thing in a timeline looks in it.
#pragma once

#include "export/perfetto_events.h"
#include "export/perfetto_tracks.h"

// What it means that the call which launched some work has not been written.
enum missing_launch {
    LAUNCH_MAY_FOLLOW,
    LAUNCH_IS_LOST,
    LAUNCH_IS_MERGED, // into a summary, so the arrow starts at an instant that stands for it
};

struct trace {
    const struct timeline_catalog *catalog;
    uint64_t from_ns, to_ns; // 0 where the window is open
    struct packets packets;
    struct tracks tracks;
    struct events events;
    struct map launches[2]; // the start of each call written lately, by its link; newer ones first
    enum missing_launch missing_launch;
};

// It must not move afterwards. The remark, which may be "", heads each process.
struct error *trace_init(struct trace *trace, struct output *output,
                         const struct timeline_catalog *catalog,
                         const struct timeline_selection *selection, const char *remark);
void trace_deinit(struct trace *trace);

// `details` may be NULL.
void trace_begin_frame(struct trace *trace, uint64_t track, const struct timeline_frame *frame,
                       const struct timeline_details *details);
void trace_end_frame(struct trace *trace, uint64_t track, const struct timeline_frame *frame,
                     uint64_t end_ns, const struct timeline_details *details);

void trace_mark(struct trace *trace, uint32_t thread, uint32_t name, uint64_t time_ns,
                struct args args);
void trace_counter(struct trace *trace, uint32_t thread, uint32_t name, uint64_t time_ns,
                   double value);
void trace_gap(struct trace *trace, uint32_t thread, uint64_t time_ns, uint64_t lost);
void trace_span(struct trace *trace, const struct timeline_span *span);
void trace_work(struct trace *trace, const struct timeline_work *work);

// A slice as long as the file, on a new track. Label it between the two calls.
uint64_t trace_open_note(struct trace *trace, const char *track_name);
void trace_close_note(struct trace *trace, uint64_t track);

// Marks the open event as unfinished or clipped, if it is.
void trace_describe_edges(struct trace *trace, uint64_t start_ns, uint64_t end_ns, bool unfinished);

// Opens a slice's first event, with the arrow from the work's launch if one can be drawn.
void trace_open_work(struct trace *trace, uint64_t track, uint64_t start_ns,
                     const struct timeline_work *work);

// Whether the work should have an arrow, but its launch has not been written.
bool trace_lacks_launch(const struct trace *trace, const struct timeline_work *work);

// Raw times may run backwards, which Perfetto cannot draw.
static inline uint64_t drawn_end(const struct timeline_work *work)
{
    return work->end_ns > work->start_ns ? work->end_ns : work->start_ns;
}
