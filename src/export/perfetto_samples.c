#include "export/perfetto_samples.h"

#include "base/units.h"
#include "export/sampled_slices.h"

#include <inttypes.h>

static uint64_t track_of(struct trace *trace, const struct sampled_slice *slice)
{
    if (slice->kind == SAMPLED_FRAME)
        return track_of_sampled_frame(&trace->tracks, slice->thread, slice->level);
    return track_beside_thread(&trace->tracks, slice->thread,
                               slice->kind == SAMPLED_STATE ? SIDE_STATE : SIDE_WAITS);
}

static void describe_wait(struct trace *trace, const struct sampled_slice *wait)
{
    const struct name *names = trace->catalog->names;
    struct events *events = &trace->events;
    const char *caller = wait->caller.name == TIMELINE_NONE ? "" : names[wait->caller.name].text;
    autofree char *tail =
        wait->count > 1 ? xasprintf(" (%" PRIu64 " waits)", wait->count) : xstrdup("");
    autofree char *label =
        xasprintf("%s%s%s%s", names[wait->frame.name].text, *caller ? " in " : "", caller, tail);
    event_label(events, "wait", label);
    event_text(events, "call", names[wait->frame.name].text);
    if (*caller)
        event_text(events, "caller", caller);
    if (*caller && *names[wait->caller.file].text) {
        event_text(events, "file", names[wait->caller.file].text);
        event_number(events, "line", wait->caller.line);
    }
    if (wait->object)
        event_number(events, "object", wait->object);
    event_number(events, "count", wait->count);
    event_number(events, "waited_ns", wait->waited_ns);
    trace_describe_edges(trace, wait->start_ns, wait->end_ns, wait->is_unfinished);
}

static void on_begin(void *context, const struct sampled_slice *slice)
{
    struct trace *trace = context;
    struct events *events = &trace->events;
    event_open(events, EVENT_BEGIN, track_of(trace, slice), slice->start_ns);
    if (slice->kind == SAMPLED_FRAME) {
        event_sampled_name(events, slice->frame.name);
        if (slice->frame.is_inlined)
            event_flag(events, "inlined");
    } else if (slice->kind == SAMPLED_STATE) {
        event_label(events, "state", slice->state);
        event_number(events, "running_ns", slice->running_ns);
        event_number(events, "queued_ns", slice->queued_ns);
    } else {
        describe_wait(trace, slice);
    }
    event_close(events);
}

static void on_end(void *context, const struct sampled_slice *slice)
{
    struct trace *trace = context;
    event_open(&trace->events, EVENT_END, track_of(trace, slice), slice->end_ns);
    if (slice->kind == SAMPLED_FRAME)
        event_number(&trace->events, "samples", slice->count);
    event_close(&trace->events);
}

static void write_note(struct trace *trace, uint64_t grain_ns)
{
    autofree char *label =
        xasprintf("Samples, states and waits are thinned to one in %s. For full detail, export "
                  "with --from and --to, --range or --split",
                  format_duration(grain_ns).text);
    uint64_t track = trace_open_note(trace, "Overview of samples");
    event_label(&trace->events, "sample_note", label);
    event_number(&trace->events, "grain_ns", grain_ns);
    trace_close_note(trace, track);
}

struct error *write_sampled(struct trace *trace, struct timeline *timeline,
                            const struct timeline_selection *selection, uint64_t count,
                            uint64_t max_slices, struct export_result *result)
{
    uint64_t grain_ns = 0;
    if (count > max_slices) {
        struct timeline_selection planning = *selection;
        planning.activity = "thinning the samples";
        // The rest is for the note, and for the sensors that are written next.
        struct error *error =
            fit_sampled_slices(timeline, &planning, max_slices / 10 * 9, &grain_ns);
        result->sample_grain_ns = grain_ns;
        result->lacks_samples = !grain_ns;
        if (error || !grain_ns)
            return error;
        write_note(trace, grain_ns);
    }
    return read_sampled_slices(timeline, selection, grain_ns,
                               &(struct sampled_sink){ trace, on_begin, on_end });
}
