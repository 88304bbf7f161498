#include "export/perfetto_detail.h"

#include "export/held_args.h"

enum {
    // Beyond this, work is written without waiting, and a graph's arrows form a chain, not a fan.
    MAX_WAITING_WORK = 1 << 18
};

// A trail may hold work before the call that launched it, but an arrow needs them in order.
struct waiting_work {
    struct waiting_work *next;
    struct timeline_work work;
    struct held_args args;
};

struct detail {
    struct trace *trace;
    struct waiting_work *oldest, *newest;
    size_t waiting_count;
};

static struct trace *trace_of(void *context)
{
    return ((struct detail *)context)->trace;
}

static uint64_t track_of_top(struct trace *trace, struct timeline_stack *stack)
{
    if (!stack->user)
        stack->user = xcalloc(1, sizeof(stack_tracks));
    return track_of_frame(&trace->tracks, stack, stack->user, stack->depth - 1);
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    struct trace *trace = trace_of(context);
    trace_begin_frame(trace, track_of_top(trace, stack), &stack->frames[stack->depth - 1], details);
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    struct trace *trace = trace_of(context);
    trace_end_frame(trace, track_of_top(trace, stack), &stack->frames[stack->depth - 1], end_ns,
                    details);
}

static void on_stack_end(void *context, struct timeline_stack *stack)
{
    (void)context;
    stack_tracks *known = stack->user;
    if (known)
        vector_deinit(known);
    free(known);
}

static void on_mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                    struct args args)
{
    trace_mark(trace_of(context), thread, name, time_ns, args);
}

static void on_counter(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                       double value)
{
    trace_counter(trace_of(context), thread, name, time_ns, value);
}

static void on_gap(void *context, uint32_t thread, uint64_t time_ns, uint64_t lost)
{
    trace_gap(trace_of(context), thread, time_ns, lost);
}

static void on_span(void *context, const struct timeline_span *span)
{
    trace_span(trace_of(context), span);
}

static void write_oldest(struct detail *detail)
{
    struct waiting_work *oldest = detail->oldest;
    detail->oldest = oldest->next;
    detail->waiting_count--;
    trace_work(detail->trace, &oldest->work);
    held_args_deinit(&oldest->args);
    free(oldest);
}

static void on_work(void *context, const struct timeline_work *work)
{
    struct detail *detail = context;
    while (detail->oldest && (detail->waiting_count == MAX_WAITING_WORK ||
                              !trace_lacks_launch(detail->trace, &detail->oldest->work)))
        write_oldest(detail);
    if (!detail->oldest && !trace_lacks_launch(detail->trace, work)) {
        trace_work(detail->trace, work);
        return;
    }
    struct waiting_work *waiting = xcalloc(1, sizeof(*waiting));
    hold_args(&waiting->args, work->args);
    waiting->work = *work;
    waiting->work.args = args_of(&waiting->args);
    *(detail->oldest ? &detail->newest->next : &detail->oldest) = waiting;
    detail->newest = waiting;
    detail->waiting_count++;
}

struct error *write_detail(struct trace *trace, struct timeline *timeline,
                           const struct timeline_selection *selection)
{
    struct detail detail = { .trace = trace };
    struct timeline_visitor visitor = {
        .context = &detail,
        .enter = on_enter,
        .leave = on_leave,
        .stack_end = on_stack_end,
        .mark = on_mark,
        .counter = on_counter,
        .gap = on_gap,
        .span = on_span,
        .work = on_work,
    };
    trace->missing_launch = LAUNCH_MAY_FOLLOW;
    struct error *error = timeline_read(timeline, selection, &visitor);
    trace->missing_launch = LAUNCH_IS_LOST;
    while (detail.oldest)
        write_oldest(&detail);
    return error;
}
