// The records in a thread's ring: markers, API calls, device work, and news about its stacks.

#include "record/call_layouts.h"
#include "record/inspect/inspector.h"
#include "record/thread_hot.h"
#include "record/thread_messages.h"
#include "record/thread_samples.h"
#include "record/thread_waits.h"

_Static_assert((int)WIRE_ARG_INT == ARG_INT && (int)WIRE_ARG_UINT == ARG_UINT &&
                   (int)WIRE_ARG_DOUBLE == ARG_DOUBLE && (int)WIRE_ARG_TEXT == ARG_TEXT &&
                   (int)WIRE_ARG_POINTER == ARG_POINTER && (int)WIRE_ARG_LABEL == ARG_LABEL &&
                   (int)WIRE_ARG_DIM3 == ARG_DIM3 && (int)WIRE_ARG_HANDLE == ARG_HANDLE &&
                   (int)WIRE_MAX_ARGS == MAX_ARGS,
               "types are stored as they are");

enum {
    MAX_API_DEPTH = 1024
};

struct incoming {
    struct thread *thread;
    uint64_t value;
    struct cursor *payload;
    struct arg storage[MAX_ARGS];
};

static uint32_t plugin_name(const struct incoming *record, uint64_t number, enum name_kind kind)
{
    struct thread *thread = record->thread;
    return plugin_names_id(&thread->process->plugin_names, &thread->recorder->names, number, kind);
}

static uint32_t read_name(struct incoming *record, enum name_kind kind)
{
    return names_id_of_text(&record->thread->recorder->names, kind, get_text(record->payload));
}

static struct args read_args(struct incoming *record)
{
    struct cursor *payload = record->payload;
    size_t count = get_below(payload, MAX_ARGS + 1);
    for (struct arg *arg = record->storage; arg < record->storage + count; arg++) {
        uint64_t number = get_varint(payload);
        arg->name =
            number ? plugin_name(record, number, NAME_LABEL) : read_name(record, NAME_LABEL);
        arg->type = get_below(payload, ARG_TYPE_COUNT);
        get_arg_value(payload, arg);
        if (arg->type == ARG_LABEL)
            arg->as_label = plugin_name(record, arg->as_label, NAME_LABEL);
    }
    return (struct args){ record->storage, count };
}

static void enter(struct thread *thread, struct call_stack *stack, uint32_t name, uint64_t link,
                  struct args args)
{
    if (!link && !args.count) {
        thread_put(thread, stack, (uint64_t)OP_ENTER + name);
    } else {
        byte_buffer *details = thread_put(thread, stack, OP_ENTER_DETAILED);
        put_varint(details, name);
        put_varint(details, link != 0);
        if (link) {
            put_delta(details, link, thread->chunk.last_link);
            thread->chunk.last_link = link;
        }
        put_args(details, args);
    }
    // Just inside the frame on top: calls made from here lie below it, and that frame's exit above.
    uint64_t above = call_stack_top(stack)->stack_pointer;
    thread_push(thread, stack, name, above - (above % 8 == 0));
}

static struct call_stack *ranges_of(struct incoming *record)
{
    uint32_t domain = record->value ? plugin_name(record, record->value, NAME_LABEL) + 1 : 0;
    return stack_set_ranges(&record->thread->stacks, domain);
}

static void take_push(struct incoming *record)
{
    struct thread *thread = record->thread;
    uint32_t name = read_name(record, NAME_RANGE);
    struct args args = read_args(record);
    struct call_stack *stack = ranges_of(record);
    if (record->payload->failed)
        return;
    if (thread_can_enter(thread, stack)) {
        enter(thread, stack, name, 0, args);
        thread->tally.markers++;
    } else {
        stack->excess++;
    }
}

static void take_pop(struct incoming *record)
{
    struct thread *thread = record->thread;
    struct call_stack *stack = ranges_of(record);
    if (stack->excess) {
        stack->excess--;
    } else if (call_stack_depth(stack)) {
        const struct open_call *range = call_stack_top(stack);
        if (!thread->state.is_muted)
            slow_ranges_check(&thread->recorder->slow_ranges, range->name, range->start_ticks,
                              thread->ticks);
        thread_pop(thread, stack, OP_EXIT);
    }
}

static void take_start(struct incoming *record)
{
    struct thread *thread = record->thread;
    if (thread->state.is_muted)
        return;
    struct stored_work span = { .name = read_name(record, NAME_RANGE),
                                .thread = thread_id(thread),
                                .start_ticks = thread->ticks };
    struct args args = read_args(record);
    if (!record->payload->failed &&
        !spans_start(&thread->process->spans, record->value, span, args))
        thread->recorder->lost[LOSS_TOO_DEEP]++;
}

static void take_stop(struct incoming *record)
{
    spans_stop(&record->thread->process->spans, record->value, record->thread->ticks);
}

static byte_buffer *put_instant(struct thread *thread, enum thread_operation operation,
                                uint32_t name)
{
    byte_buffer *details = thread_put(thread, NULL, operation);
    put_varint(details, name);
    thread->chunk.slice_count++;
    thread->tally.markers++;
    return details;
}

static void take_mark(struct incoming *record)
{
    if (record->thread->state.is_muted)
        return;
    uint32_t name = read_name(record, NAME_MARK);
    struct args args = read_args(record);
    if (!record->payload->failed)
        put_args(put_instant(record->thread, OP_MARK, name), args);
}

static void take_counter(struct incoming *record)
{
    if (record->thread->state.is_muted)
        return;
    uint32_t name = read_name(record, NAME_COUNTER);
    uint64_t bits = get_varint(record->payload);
    if (!record->payload->failed)
        put_varint(put_instant(record->thread, OP_COUNTER, name), bits);
}

// Leaves zeros if the payload is too short.
static void read_plain(struct cursor *payload, void *to, size_t size)
{
    struct cursor part = get_part(payload, size);
    memcpy(to, part.at, cursor_left(&part));
}

static void begin_call(struct incoming *record, uint32_t name, uint64_t plugin_link,
                       struct args args)
{
    struct thread *thread = record->thread;
    struct call_stack *stack = thread->stacks.current;
    uint64_t link = plugin_link && !thread->state.is_muted ? ++thread->recorder->link_count : 0;
    if (plugin_link)
        launches_begin(&thread->process->launches, plugin_link, link, link ? thread_id(thread) : 0,
                       thread->ticks);
    if (thread_can_enter(thread, stack)) {
        enter(thread, stack, name, link, args);
        thread->tally.api_calls++;
    }
    if (thread->api_calls.count == MAX_API_DEPTH) // the oldest were jumped out of
        vector_remove_front(&thread->api_calls, MAX_API_DEPTH / 2);
    *vector_push(&thread->api_calls) =
        (struct open_api_call){ plugin_link, call_stack_top(stack)->stack_pointer, stack->number,
                                call_stack_depth(stack) };
}

static void take_call_begin(struct incoming *record)
{
    uint64_t plugin_link = 0;
    read_plain(record->payload, &plugin_link, sizeof(plugin_link));
    begin_call(record, plugin_name(record, record->value, NAME_API_CALL), plugin_link,
               (struct args){ 0 });
}

static void take_call_begin_with(struct incoming *record)
{
    uint64_t plugin_link = get_varint(record->payload);
    struct args args = read_args(record);
    if (!record->payload->failed)
        begin_call(record, plugin_name(record, record->value, NAME_API_CALL), plugin_link, args);
}

static void take_call_begin_packed(struct incoming *record)
{
    struct thread *thread = record->thread;
    uint64_t plugin_link = 0;
    read_plain(record->payload, &plugin_link, sizeof(plugin_link));
    const struct call_layout *layout = plugin_names_layout(&thread->process->plugin_names,
                                                           &thread->recorder->names, record->value);
    record->payload->failed |= !layout;
    if (!record->payload->failed)
        begin_call(record, layout->name, plugin_link,
                   call_layout_unpack(layout, *record->payload, record->storage));
}

// `args` are in the record's storage.
static struct args with_result(struct incoming *record, struct args args, uint64_t result)
{
    if (!result || args.count == MAX_ARGS)
        return args;
    record->storage[args.count] =
        (struct arg){ names_id_of_text(&record->thread->recorder->names, NAME_LABEL, "result"),
                      ARG_LABEL, .as_label = plugin_name(record, result, NAME_LABEL) };
    return (struct args){ record->storage, args.count + 1 };
}

static void leave_api_call(struct thread *thread, const struct open_api_call *call,
                           struct args args)
{
    // Only frames that are not calls have a stack pointer that is not aligned.
    struct call_stack *stack = thread->stacks.current;
    if (stack->number != call->stack_number || call_stack_depth(stack) < call->depth ||
        stack->calls.items[call->depth].stack_pointer != call->stack_pointer ||
        call->stack_pointer % 8 == 0)
        return;
    while (call_stack_depth(stack) > call->depth)
        thread_pop(thread, stack, OP_UNWOUND);
    thread_pop(thread, stack, args.count ? OP_EXIT_DETAILED : OP_EXIT);
    if (args.count)
        put_args(&thread->chunk.columns[COLUMN_DETAILS], args);
}

static void end_call(struct incoming *record, struct launch_end end, uint64_t promised,
                     enum name_kind kind, uint32_t device, struct args args)
{
    struct thread *thread = record->thread;
    if (!thread->api_calls.count) // its beginning was dropped
        return;
    const struct open_api_call *call = &thread->api_calls.items[--thread->api_calls.count];
    if (promised) {
        end.name = plugin_name(record, promised, kind);
        end.device = process_device(thread->process, device);
    }
    launches_end(&thread->process->launches, call->plugin_link, &end);
    leave_api_call(thread, call, args);
}

static void take_call_end(struct incoming *record)
{
    struct thread *thread = record->thread;
    struct launches *launches = &thread->process->launches;
    struct cursor *payload = record->payload;
    uint64_t promised = get_varint(payload);
    enum name_kind kind = get_varint(payload) ? NAME_COPY : NAME_KERNEL;
    struct launch_end end = { .ticks = thread->ticks, .is_promised = promised };
    end.is_blocking = get_varint(payload);
    uint64_t waited_for_ticks = get_varint(payload);
    uint32_t device = get_u32(payload);
    end.context = get_u32(payload);
    end.stream = get_u32(payload);
    struct args args = read_args(record);
    if (payload->failed)
        return;
    if (waited_for_ticks)
        waits_add(&launches->waits, end.context, end.stream, waited_for_ticks, thread->ticks);
    end_call(record, end, promised, kind, device, with_result(record, args, record->value));
}

static void take_call_end_at(struct incoming *record)
{
    struct thread *thread = record->thread;
    uint64_t now_ticks = thread->ticks, end_ticks = UINT64_MAX;
    read_plain(record->payload, &end_ticks, sizeof(end_ticks));
    // Samples move the thread's time on too, but only its operations must stay in order.
    if (end_ticks < now_ticks) {
        thread->ticks = thread->has_chunk ? thread->chunk.last_ticks : thread->flushed_ticks;
        thread_advance(thread, end_ticks);
    }
    end_call(record, (struct launch_end){ .ticks = thread->ticks }, 0, NAME_KERNEL, 0,
             (struct args){ 0 });
    thread_advance(thread, now_ticks);
}

static void take_call_promise(struct incoming *record)
{
    struct {
        uint32_t is_copy : 1, result : 31, device, context, stream;
    } words = { 0 };
    read_plain(record->payload, &words, sizeof(words));
    struct launch_end end = { .ticks = record->thread->ticks,
                              .is_promised = record->value,
                              .context = words.context,
                              .stream = words.stream };
    if (!record->payload->failed)
        end_call(record, end, record->value, words.is_copy ? NAME_COPY : NAME_KERNEL, words.device,
                 with_result(record, (struct args){ 0 }, words.result));
}

static void take_graph_node(struct incoming *record)
{
    struct thread *thread = record->thread;
    struct graph_nodes *nodes = &thread->process->launches.nodes;
    struct {
        uint64_t node, original;
    } words = { 0 };
    read_plain(record->payload, &words, sizeof(words));
    if (words.original)
        graph_nodes_copy(nodes, words.node, words.original);
    else
        graph_nodes_capture(nodes, &thread->recorder->names, words.node, &thread->stacks);
}

static void take_work(struct incoming *record)
{
    struct thread *thread = record->thread;
    struct cursor *payload = record->payload;
    struct delivery delivery = { .is_muted = thread->state.is_muted };
    struct stored_work *work = &delivery.work;
    work->name = plugin_name(record, record->value, get_varint(payload) ? NAME_COPY : NAME_KERNEL);
    delivery.is_unfinished = get_varint(payload);
    work->device = process_device(thread->process, get_u32(payload));
    delivery.context = get_u32(payload);
    work->stream = get_u32(payload);
    delivery.plugin_link = get_varint(payload);
    delivery.node = get_varint(payload);
    work->start_ticks = get_varint(payload);
    work->end_ticks = get_varint(payload);
    work->size_bytes = get_varint(payload);
    work->latest_ticks = thread->ticks;
    struct args args = read_args(record);
    if (!payload->failed)
        launches_deliver(&thread->process->launches, delivery, args);
}

static void take_gap(struct incoming *record)
{
    struct thread *thread = record->thread;
    uint64_t lost = record->value > thread->lost ? record->value - thread->lost : 0;
    thread->lost += lost;
    thread->recorder->lost[LOSS_RING_FULL] += lost;
    thread_note_gap(thread, lost);
}

static void take_thread_end(struct incoming *record)
{
    struct thread *thread = record->thread;
    strncpy(thread->ring->name, get_text(record->payload), sizeof(thread->ring->name) - 1);
    thread->has_exited = true;
    // Destructors may still make calls, and those are not inside what pthread_exit() left open.
    vector_for_each (stack, &thread->stacks.all)
        thread_abandon(thread, *stack, false);
    stack_set_forget_calls(&thread->stacks);
}

static void take_pause(struct incoming *record)
{
    thread_set_paused(record->thread, record->value);
}

static void take_unwind(struct incoming *record)
{
    struct thread *thread = record->thread;
    struct call_stack *from = thread->stacks.current;
    thread_waits_unwind(thread, record->value);
    // A coroutine that jumps away may be resumed, but a signal handler is over.
    if (from->kind == CALL_STACK_SIGNAL &&
        (record->value < from->low || record->value >= from->high))
        thread_unwind_below(thread, from, UINT64_MAX);
    thread_unwind_below(thread, stack_set_select(&thread->stacks, record->value), record->value);
}

static void take_stack(struct incoming *record)
{
    uint64_t size = get_varint(record->payload);
    enum call_stack_kind kind =
        get_varint(record->payload) ? CALL_STACK_SIGNAL : CALL_STACK_COROUTINE;
    uint64_t stack_pointer = get_varint(record->payload);
    if (!record->payload->failed)
        stack_set_declare(&record->thread->stacks, record->value, size, kind, stack_pointer);
}

static void take_called(struct incoming *record)
{
    thread_take_called(record->thread, record->value, record->payload);
}

static void take_fork(struct incoming *record)
{
    const struct map_entry *fork = map_find(&record->thread->recorder->forks, record->value);
    struct inheritance *inheritance = fork ? fork->pointer : NULL;
    if (inheritance && !inheritance->stacks.all.count)
        stack_set_init_copy(&inheritance->stacks, &record->thread->stacks);
}

// It comes after the wait, and its value is the length.
static void take_stall(struct thread *thread, const struct ring_event *event)
{
    struct call_stack *stack = thread->stacks.current;
    uint64_t waited_ticks = wire_address(event->slot);
    if (call_stack_depth(stack) >= TRAIL_MAX_DEPTH || waited_ticks > event->ticks)
        return;
    thread_advance(thread, event->ticks - waited_ticks);
    uint32_t name = names_id_of_text(&thread->recorder->names, NAME_STALL, "waiting for ticktrail");
    enter(thread, stack, name, 0, (struct args){ 0 });
    thread_advance(thread, event->ticks);
    thread_pop(thread, stack, OP_EXIT);
}

static void take_inspected(struct incoming *record)
{
    struct thread *thread = record->thread;
    inspector_take_callers(thread->recorder->inspector, thread->process, (uint32_t)record->value,
                           thread->stacks.current);
}

bool thread_take_record(struct thread *thread, struct ring_event *event)
{
    static void (*const takers[])(struct incoming *) = {
        [WIRE_GAP] = take_gap,
        [WIRE_THREAD_END] = take_thread_end,
        [WIRE_UNWIND] = take_unwind,
        [WIRE_STACK] = take_stack,
        [WIRE_THREAD_PAUSE] = take_pause,
        [WIRE_CALLED] = take_called,
        [WIRE_PUSH] = take_push,
        [WIRE_POP] = take_pop,
        [WIRE_START] = take_start,
        [WIRE_STOP] = take_stop,
        [WIRE_MARK] = take_mark,
        [WIRE_COUNTER] = take_counter,
        [WIRE_CALL_BEGIN] = take_call_begin,
        [WIRE_CALL_BEGIN_WITH] = take_call_begin_with,
        [WIRE_CALL_BEGIN_PACKED] = take_call_begin_packed,
        [WIRE_CALL_END] = take_call_end,
        [WIRE_CALL_END_AT] = take_call_end_at,
        [WIRE_CALL_PROMISE] = take_call_promise,
        [WIRE_WORK] = take_work,
        [WIRE_GRAPH_NODE] = take_graph_node,
        [WIRE_INSPECTED] = take_inspected,
        [WIRE_FORK] = take_fork,
    };
    enum wire_record_type type = wire_type(event->slot);
    if (type == WIRE_STALL) {
        take_stall(thread, event);
        return true;
    }
    if (type >= COUNT_OF(takers) || !takers[type])
        return wire_holds_messages(type) ? thread_take_messages(thread, event)
                                         : thread_take_sample_record(thread, event);
    // A gap ends the open frames as of the last operation, so there must be one at that time.
    if (type == WIRE_GAP)
        thread_put(thread, thread->stacks.current, OP_SWITCH);
    thread_advance(thread, event->ticks);
    struct incoming record;
    record.thread = thread;
    record.value = wire_address(event->slot);
    record.payload = &event->payload;
    takers[type](&record);
    return !event->payload.failed;
}
