// Arrows from each send to its receive, and the note on a job's clock.
#pragma once

#include "export/export.h"
#include "export/perfetto_trace.h"

// A receive is drawn at the last moment of its call, so that it is still inside.
static inline uint64_t drawn_time(const struct timeline_message *message)
{
    return message->kind == MESSAGE_SEND
               ? message->start_ns
               : message->end_ns - (message->end_ns > message->wait_start_ns);
}

struct receipt {
    uint64_t id, time_ns, waited_ns;
};

// All zeros is a plan with no messages.
struct arrow_plan {
    uint64_t end_count;              // sends and receives, which are a slice each
    VECTOR(struct receipt) receipts; // up to a limit, those that waited longest first
    uint64_t least_wait_ns;          // that can still be among them
};

// Reads nothing unless the trails are one job's.
struct error *plan_arrows(struct timeline *timeline, const struct timeline_selection *selection,
                          struct arrow_plan *ret);
void arrow_plan_deinit(struct arrow_plan *plan);

// If they do not all fit, it keeps the messages whose receivers waited longest.
struct error *write_arrows(struct trace *trace, struct timeline *timeline,
                           const struct timeline_selection *selection,
                           const struct arrow_plan *plan, uint64_t max_slices,
                           struct export_result *result);

// One slice, if there are several clocks.
void write_clock_note(struct trace *trace);
