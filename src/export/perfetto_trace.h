// One Perfetto file, and how each thing in a timeline looks in it.
#pragma once

#include "export/perfetto_events.h"
#include "export/perfetto_tracks.h"

struct trace {
    const struct timeline_catalog *catalog;
    uint64_t from_ns;
    struct packets packets;
    struct tracks tracks;
    struct events events;
    struct map launches[2]; // the start of each call written lately, by its link; newer ones first
    // For an overview: work whose launch has no slice gets an instant for its arrow to start at.
    bool stands_in_for_launches;
};

// It must not move afterwards.
struct error *trace_init(struct trace *trace, struct output *output,
                         const struct timeline_catalog *catalog,
                         const struct timeline_selection *selection);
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

// Opens a slice's first event, with the arrow from the work's launch if one can be drawn.
void trace_open_work(struct trace *trace, uint64_t track, uint64_t start_ns,
                     const struct timeline_work *work);

// Writes everything that it visits.
struct timeline_visitor trace_visitor(struct trace *trace);

// Raw times may run backwards, which Perfetto cannot draw.
static inline uint64_t drawn_end(const struct timeline_work *work)
{
    return work->end_ns > work->start_ns ? work->end_ns : work->start_ns;
}
