// Each end of a message is an instant inside its call, and both carry the message's id. Perfetto
// joins them, even from files that were written apart. Arrows between the calls themselves would
// point backwards whenever the receiver came first.
#include "export/perfetto_messages.h"

#include "timeline/job_clock.h"
#include "timeline/message_match.h"

#include <sys/param.h>

enum {
    MAX_RECEIPTS = 1 << 20
};

struct arrows {
    const struct timeline_catalog *catalog;
    const struct timeline_selection *selection;
    struct arrow_plan *plan;
    struct trace *trace;
    struct map receipts; // their times
    bool is_thinned;
    uint64_t slices_left;
    struct export_result *result;
};

// 0 unless it is drawn.
static uint64_t drawn_id(const struct arrows *arrows, const struct timeline_message *message)
{
    const struct timeline_selection *window = arrows->selection;
    uint64_t time_ns = drawn_time(message);
    bool is_inside = time_ns >= window->from_ns && (!window->to_ns || time_ns < window->to_ns);
    return message->kind != MESSAGE_COLLECTIVE && is_inside ? message_id(arrows->catalog, message)
                                                            : 0;
}

static int compare_waits(const void *left, const void *right)
{
    const struct receipt *a = left, *b = right;
    return a->waited_ns != b->waited_ns ? COMPARE(b->waited_ns, a->waited_ns)
                                        : COMPARE(a->id, b->id);
}

static void keep_longest(struct arrow_plan *plan)
{
    vector_sort(&plan->receipts, compare_waits);
    plan->receipts.count = MIN(plan->receipts.count, MAX_RECEIPTS);
    if (plan->receipts.count == MAX_RECEIPTS)
        plan->least_wait_ns = vector_last(&plan->receipts)->waited_ns + 1;
}

static void plan_end(void *context, const struct timeline_message *message)
{
    struct arrows *arrows = context;
    struct arrow_plan *plan = arrows->plan;
    struct receipt receipt = { drawn_id(arrows, message), drawn_time(message),
                               message->end_ns - message->wait_start_ns };
    plan->end_count += receipt.id != 0;
    if (!receipt.id || message->kind != MESSAGE_RECEIVE || receipt.waited_ns < plan->least_wait_ns)
        return;
    *vector_push(&plan->receipts) = receipt;
    if (plan->receipts.count == 2 * (size_t)MAX_RECEIPTS)
        keep_longest(plan);
}

static struct error *read_messages(struct timeline *timeline, struct arrows *arrows,
                                   void (*visit)(void *, const struct timeline_message *))
{
    struct timeline_selection selection = *arrows->selection;
    selection.skips_calls = true;
    selection.times = TIMES_RAW;
    return timeline_read(timeline, &selection,
                         &(struct timeline_visitor){ .context = arrows, .message = visit });
}

struct error *plan_arrows(struct timeline *timeline, const struct timeline_selection *selection,
                          struct arrow_plan *ret)
{
    struct arrows arrows = { timeline_catalog(timeline), selection, .plan = ret };
    if (!messages_can_match(arrows.catalog))
        return NULL;
    struct error *error = read_messages(timeline, &arrows, plan_end);
    keep_longest(ret);
    return error;
}

void arrow_plan_deinit(struct arrow_plan *plan)
{
    vector_deinit(&plan->receipts);
}

static void write_instant(void *context, const struct timeline_message *message)
{
    struct arrows *arrows = context;
    uint64_t id = drawn_id(arrows, message);
    const struct map_entry *receipt = map_find(&arrows->receipts, id);
    if (!id)
        return;
    if ((arrows->is_thinned && !receipt) || !arrows->slices_left) {
        arrows->result->thinned_ends++;
        return;
    }
    arrows->slices_left--;
    bool is_send = message->kind == MESSAGE_SEND;
    struct events *events = &arrows->trace->events;
    event_open(events, EVENT_INSTANT, track_of_thread(&arrows->trace->tracks, message->thread),
               drawn_time(message));
    event_label(events, "message", is_send ? "send" : "receive");
    event_number(events, "peer", message->peer);
    event_number(events, "tag", (uint32_t)message->tag);
    event_number(events, "bytes", message->size_bytes);
    // Perfetto would draw it from the receive to the send.
    if (is_send && receipt && receipt->value <= message->start_ns) {
        event_number(events, "reversed_by_ns", message->start_ns - receipt->value);
        arrows->result->backward_arrows++;
    } else {
        event_join_arrows(events, id);
    }
    event_close(events);
}

struct error *write_arrows(struct trace *trace, struct timeline *timeline,
                           const struct timeline_selection *selection,
                           const struct arrow_plan *plan, uint64_t max_slices,
                           struct export_result *result)
{
    if (!plan->end_count)
        return NULL;
    struct arrows arrows = { .catalog = trace->catalog,
                             .selection = selection,
                             .trace = trace,
                             .is_thinned = plan->end_count > max_slices,
                             .slices_left = max_slices,
                             .result = result };
    size_t count = MIN(plan->receipts.count, arrows.is_thinned ? max_slices / 2 : SIZE_MAX);
    for (size_t i = 0; i < count; i++)
        map_insert(&arrows.receipts, plan->receipts.items[i].id)->value =
            plan->receipts.items[i].time_ns;
    struct error *error = read_messages(timeline, &arrows, write_instant);
    map_deinit(&arrows.receipts);
    return error;
}

void write_clock_note(struct trace *trace)
{
    autofree char *label = job_clock_describe(trace->catalog);
    if (!label)
        return;
    struct clock_quality quality = job_clock_quality(trace->catalog->clock);
    uint64_t track = trace_open_note(trace, "Clock");
    event_label(&trace->events, "clock_note", label);
    if (!quality.unbounded_count) {
        event_number(&trace->events, "uncertainty_ns", quality.uncertainty_ns);
        event_number(&trace->events, "typical_uncertainty_ns", quality.typical_uncertainty_ns);
    }
    trace_close_note(trace, track);
}
