#include "record/thread_messages.h"

#include "record/message_args.h"
#include "trail/message_chunk.h"

#include <sys/param.h>

_Static_assert((int)WIRE_SEND == STORED_SEND && (int)WIRE_RECEIVE == STORED_RECEIVE &&
                   (int)WIRE_COLLECTIVE == STORED_COLLECTIVE &&
                   (int)WIRE_COLLECTIVE_OF_ALL == STORED_COLLECTIVE_OF_ALL,
               "kinds are stored as they are");

enum {
    MAX_OPEN_CALLS = 8, // they nest only through the program's callbacks
    MESSAGE_SLOTS = sizeof(struct wire_message) / WIRE_SLOT_BYTES,
    RECENT_NAME_COUNT = 64,
    PREFETCH_SLOTS = 64,
};

struct open_message_call {
    uint64_t start_ticks, stack_pointer;
    uint32_t stack_number;
    bool has_requests;
    size_t depth; // 0 if it was too deep to enter
    size_t asked_count;
    struct wire_message asked[WIRE_MAX_MESSAGES];
};

struct thread_messages {
    struct message_labels labels;
    struct {
        uint32_t number, id;
    } recent_names[RECENT_NAME_COUNT];
    size_t open_count;
    struct open_message_call open[MAX_OPEN_CALLS];
    struct message_chunk chunk;
};

static inline uint32_t name_of_call(struct thread *thread, uint32_t number)
{
    __auto_type recent = &thread->messages->recent_names[number % RECENT_NAME_COUNT];
    if (__builtin_expect(recent->number != number || !number, 0)) {
        recent->number = number;
        recent->id = plugin_names_id(&thread->process->plugin_names, &thread->recorder->names,
                                     number, NAME_API_CALL);
    }
    return recent->id;
}

static inline void store(struct thread *thread, const struct wire_message *message, unsigned flags,
                         uint64_t wait_start_ticks)
{
    if (thread->state.is_muted)
        return;
    uint64_t start_ticks = message->start_ticks ? message->start_ticks : wait_start_ticks;
    struct stored_message stored = {
        .kind = message->kind | flags,
        .thread = thread->has_id ? thread->id : thread_id(thread),
        .name = name_of_call(thread, message->name),
        .communicator = message->communicator,
        .member_count = message->member_count,
        .peer_plus_1 = (uint64_t)(MAX(message->peer, -1) + 1L),
        .tag_plus_1 = (uint64_t)(MAX(message->tag, -1) + 1L),
        .size_bytes = message->size_bytes,
        .sequence = message->sequence,
        .start_ticks = MIN(MAX(start_ticks, thread->process->start_ticks), wait_start_ticks),
        .wait_start_ticks = wait_start_ticks,
        .end_ticks = thread->ticks,
    };
    message_chunk_put(&thread->messages->chunk, &stored);
}

// Returns the column for the details, with room for a call's arguments.
static inline byte_buffer *put(struct thread *thread, struct call_stack *stack, uint64_t operation)
{
    byte_buffer *details = thread->chunk_stack == stack
                               ? thread_chunk_put(&thread->chunk, operation, thread->ticks)
                               : thread_put(thread, stack, operation);
    vector_reserve(details, MESSAGE_ARGS_MAX_BYTES);
    return details;
}

static inline void copy_messages(struct wire_message *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(&to[i], (const uint8_t *)from + i * sizeof(*to), sizeof(*to));
    // So that nothing is read from the ring a second time.
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void begin_call(struct thread *thread, uint64_t value, const void *payload,
                              size_t count)
{
    struct thread_messages *messages = thread->messages;
    if (messages->open_count == MAX_OPEN_CALLS) // the oldest was jumped out of
        memmove(messages->open, messages->open + 1,
                --messages->open_count * sizeof(*messages->open));
    struct open_message_call *call = &messages->open[messages->open_count++];
    uint32_t request_count = (uint32_t)(value >> WIRE_CALL_NAME_BITS);
    copy_messages(call->asked, payload, count);
    call->asked_count = count;
    call->has_requests = request_count;
    call->start_ticks = thread->ticks;
    call->depth = 0;

    struct call_stack *stack = thread->stacks.current;
    if (call_stack_depth(stack) >= TRAIL_MAX_DEPTH && !thread_can_enter(thread, stack))
        return;
    uint32_t name = name_of_call(thread, value % (1 << WIRE_CALL_NAME_BITS));
    if (count || request_count) {
        byte_buffer *details = put(thread, stack, OP_ENTER_DETAILED);
        uint8_t *at = varint_write(details->items + details->count, name);
        *at++ = 0; // it has no link
        at = message_args_write(at, &messages->labels, request_count, call->asked, count);
        details->count = (size_t)(at - details->items);
    } else {
        put(thread, stack, (uint64_t)OP_ENTER + name);
    }
    // Just inside the frame on top, as any API call is.
    call->stack_pointer = call_stack_top(stack)->stack_pointer - 1;
    *vector_push(&stack->calls) = (struct open_call){ call->stack_pointer, thread->ticks, name };
    call->stack_number = stack->number;
    call->depth = call_stack_depth(stack);
    thread->chunk.slice_count++;
    thread->tally.api_calls++;
}

static inline bool is_on_stack(const struct open_message_call *call, const struct call_stack *stack)
{
    return call->depth && stack->number == call->stack_number &&
           call_stack_depth(stack) >= call->depth &&
           stack->calls.items[call->depth].stack_pointer == call->stack_pointer &&
           stack->calls.items[call->depth].start_ticks == call->start_ticks;
}

// Whether the call's arguments leave open which message it received.
static inline bool hides_envelope(const struct open_message_call *call)
{
    if (!call->asked_count || (call->has_requests && call->asked_count > 1))
        return true;
    const struct wire_message *receive = &call->asked[call->asked_count - 1];
    return receive->peer == WIRE_ANY || receive->tag == WIRE_ANY;
}

static inline void leave_call(struct thread *thread, const struct open_message_call *call,
                              int error, const struct wire_message *received)
{
    struct call_stack *stack = thread->stacks.current;
    if (!is_on_stack(call, stack))
        return;
    if (call_stack_depth(stack) > call->depth)
        thread_unwind_below(thread, stack, call->stack_pointer);
    byte_buffer *details = put(thread, stack, error || received ? OP_EXIT_DETAILED : OP_EXIT);
    if (error || received) {
        uint8_t *end =
            message_results_write(details->items + details->count, &thread->messages->labels, error,
                                  received, hides_envelope(call));
        details->count = (size_t)(end - details->items);
    }
    stack->calls.count--;
}

static inline void take(struct thread *thread, struct wire_slot slot, const void *payload,
                        size_t count)
{
    if (wire_type(slot) == WIRE_MESSAGES_BEGIN) {
        begin_call(thread, wire_address(slot), payload, count);
        return;
    }
    struct thread_messages *messages = thread->messages;
    // It has none if its beginning was dropped.
    const struct open_message_call *call =
        messages->open_count ? &messages->open[messages->open_count - 1] : NULL;
    struct wire_message done[WIRE_MAX_MESSAGES];
    copy_messages(done, payload, count);
    const struct wire_message *received = NULL;
    size_t receive_count = 0;
    for (const struct wire_message *message = done; message < done + count; message++) {
        store(thread, message, 0, call ? call->start_ticks : thread->ticks);
        if (message->kind == WIRE_RECEIVE)
            received = receive_count++ ? NULL : message;
    }
    if (call && wire_type(slot) == WIRE_MESSAGES_END) {
        leave_call(thread, call, (int)wire_address(slot), received);
        messages->open_count--;
    }
}

// Takes as many slots as hold calls that pass messages, and returns how many.
static size_t take_run(struct thread *thread, const volatile struct wire_slot *slots,
                       size_t slot_count)
{
    const uint64_t epoch_ticks = (uint64_t)thread->ring->epoch << 32;
    const uint64_t end_ticks = MIN(thread->next_state_ticks, thread->recorder->max_ticks);
    size_t taken = 0;
    while (taken < slot_count) {
        __builtin_prefetch((const void *)(slots + taken + PREFETCH_SLOTS));
        struct wire_slot slot = { slots[taken].low, slots[taken].high };
        uint64_t ticks = epoch_ticks | wire_low_ticks(slot);
        size_t count = wire_payload_bytes(slot) / sizeof(struct wire_message);
        if (wire_kind(slot) != WIRE_RECORD || !wire_holds_messages(wire_type(slot)) ||
            wire_payload_bytes(slot) != count * sizeof(struct wire_message) ||
            count > WIRE_MAX_MESSAGES || count * MESSAGE_SLOTS >= slot_count - taken ||
            ticks >= end_ticks)
            break;
        thread_advance(thread, ticks);
        take(thread, slot, (const void *)(slots + taken + 1), count);
        taken += 1 + count * MESSAGE_SLOTS;
    }
    return taken;
}

bool thread_take_messages(struct thread *thread, const struct ring_event *first)
{
    size_t count = cursor_left(&first->payload) / sizeof(struct wire_message);
    if (count > WIRE_MAX_MESSAGES || cursor_left(&first->payload) % sizeof(struct wire_message))
        return false;
    if (!thread->messages) {
        thread->messages = xcalloc(1, sizeof(*thread->messages));
        message_labels_init(&thread->messages->labels, &thread->recorder->names);
    }
    thread_advance(thread, first->ticks);
    take(thread, first->slot, first->payload.at, count);

    const volatile struct wire_slot *slots;
    size_t available = ring_peek(thread->ring, &slots);
    size_t full_bytes = sink_chunk_bytes(thread->recorder->sink);
    ring_skip(thread->ring, take_run(thread, slots, MIN(available, full_bytes / WIRE_SLOT_BYTES)));
    if (message_chunk_bytes(&thread->messages->chunk) >= full_bytes)
        thread_flush(thread, false);
    return true;
}

void thread_messages_note_gap(struct thread *thread)
{
    if (thread->messages)
        thread->messages->open_count = 0;
}

void thread_messages_flush(struct thread *thread, bool going_idle)
{
    if (!thread->messages)
        return;
    struct message_chunk *chunk = &thread->messages->chunk;
    if (chunk->header.slice_count)
        sink_chunk(thread->recorder->sink, chunk->header, chunk->columns);
    (going_idle ? message_chunk_deinit : message_chunk_reset)(chunk);
}

void thread_messages_end(struct thread *thread)
{
    struct thread_messages *messages = thread->messages;
    if (!messages)
        return;
    for (const struct open_message_call *call = messages->open;
         call < messages->open + messages->open_count; call++) {
        for (size_t i = 0; i < call->asked_count && is_on_stack(call, thread->stacks.current); i++)
            if (call->asked[i].peer != WIRE_NO_PEER || call->asked[i].kind >= WIRE_COLLECTIVE)
                store(thread, &call->asked[i], STORED_AWAITED, call->start_ticks);
    }
    thread_messages_flush(thread, true);
    free(messages);
    thread->messages = NULL;
}
