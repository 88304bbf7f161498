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
    RECENT_NAME_COUNT = 128,
    RECENT_ENTRY_BITS = 7,
    USUAL_ENTRY_BYTES = 32,
    MAX_PLAIN_SLOTS = 1024,
    PREFETCH_SLOTS = 64,
};

// How a call's entry goes into the thread's chunk, which depends only on the key.
struct call_entry {
    uint64_t key[5];
    uint32_t name;
    uint32_t size_bytes; // 0 if it has no arguments
    uint8_t details[MESSAGE_ARGS_MAX_BYTES];
};

struct open_message_call {
    uint64_t start_ticks, stack_pointer;
    uint32_t stack_number;
    size_t depth; // 0 if it was too deep to enter
    size_t asked_count;
    struct wire_message asked[WIRE_MAX_MESSAGES];
};

struct thread_messages {
    struct message_labels labels;
    struct {
        uint32_t number, id;
    } recent_names[RECENT_NAME_COUNT];
    struct call_entry recent_entries[1 << RECENT_ENTRY_BITS];
    size_t open_count;
    struct open_message_call open[MAX_OPEN_CALLS];
    struct message_chunk chunk;
};

#define ALWAYS_INLINE inline __attribute__((always_inline))

static ALWAYS_INLINE uint32_t name_of_call(struct thread *thread, uint32_t number)
{
    __auto_type recent = &thread->messages->recent_names[number % RECENT_NAME_COUNT];
    if (__builtin_expect(recent->number != number || !number, 0)) {
        recent->number = number;
        recent->id = plugin_names_id(&thread->process->plugin_names, &thread->recorder->names,
                                     number, NAME_API_CALL);
    }
    return recent->id;
}

static ALWAYS_INLINE uint64_t envelope_of(const volatile struct wire_message *message)
{
    return (uint32_t)message->peer | (uint64_t)(uint32_t)message->tag << 32;
}

static __attribute__((noinline)) void make_entry(struct thread *thread, struct call_entry *entry)
{
    const uint64_t *key = entry->key;
    const struct wire_message asked[] = {
        { .communicator = key[1],
          .size_bytes = key[2],
          .peer = (int32_t)key[3],
          .tag = (int32_t)(key[3] >> 32),
          .kind = key[0] >> 48 & 3 },
        { .peer = (int32_t)key[4], .tag = (int32_t)(key[4] >> 32) },
    };
    size_t count = key[0] >> 50 & 3;
    uint32_t request_count = key[0] >> WIRE_CALL_NAME_BITS & WIRE_MAX_REQUEST_COUNT;
    entry->name = name_of_call(thread, key[0] % (1 << WIRE_CALL_NAME_BITS));
    uint8_t *at = varint_write(entry->details, entry->name);
    *at++ = 0; // it has no link
    at = message_args_write(at, &thread->messages->labels, request_count, asked, count);
    entry->size_bytes = count || request_count ? (uint32_t)(at - entry->details) : 0;
}

// Programs make the same few calls again and again, so each entry is encoded once.
static ALWAYS_INLINE const struct call_entry *entry_of(struct thread *thread, uint64_t value,
                                                       const volatile struct wire_message *asked,
                                                       size_t count)
{
    uint64_t key[] = { value | 1ULL << 63, 0, 0, 0, 0 };
    if (count) {
        key[0] |= (uint64_t)asked->kind << 48 | (uint64_t)MIN(count, 2) << 50;
        key[1] = asked->communicator;
        key[2] = asked->size_bytes;
        key[3] = envelope_of(asked);
        key[4] = count > 1 ? envelope_of(asked + 1) : 0;
    }
    uint64_t hash = ((key[0] << 16) + key[1] + (key[2] << 24) + key[3]) * 0x9e3779b97f4a7c15;
    struct call_entry *entry = &thread->messages->recent_entries[hash >> (64 - RECENT_ENTRY_BITS)];
    const uint64_t *old = entry->key;
    if (__builtin_expect((old[0] ^ key[0]) | (old[1] ^ key[1]) | (old[2] ^ key[2]) |
                             (old[3] ^ key[3]) | (old[4] ^ key[4]),
                         0)) {
#pragma GCC unroll 5
        for (size_t i = 0; i < COUNT_OF(key); i++)
            entry->key[i] = key[i];
        make_entry(thread, entry);
    }
    return entry;
}

// What a call has completed.
struct completed {
    size_t receive_count;
    int32_t peer, tag; // of the last receive
    uint64_t size_bytes;
};

static ALWAYS_INLINE struct completed store(struct thread *thread, struct message_batch *batch,
                                            const volatile struct wire_message *messages,
                                            size_t count, unsigned flags, uint64_t wait_start_ticks,
                                            uint64_t end_ticks)
{
    struct completed completed = { 0 };
    for (const volatile struct wire_message *at = messages; at < messages + count; at++) {
        uint32_t name = name_of_call(thread, at->name);
        int32_t peer = at->peer;
        int32_t tag = at->tag;
        uint64_t start_ticks = at->start_ticks;
        struct stored_message stored = {
            .kind = at->kind | flags,
            .thread = thread->id,
            .name = name,
            .communicator = at->communicator,
            .member_count = at->member_count,
            .peer_plus_1 = peer < 0 ? 0 : (uint64_t)peer + 1,
            .tag_plus_1 = tag < 0 ? 0 : (uint64_t)tag + 1,
            .size_bytes = at->size_bytes,
            .sequence = at->sequence,
            .start_ticks = start_ticks - 1 < wait_start_ticks ? start_ticks : wait_start_ticks,
            .wait_start_ticks = wait_start_ticks,
            .end_ticks = end_ticks,
        };
        if (stored.kind == STORED_RECEIVE)
            completed =
                (struct completed){ completed.receive_count + 1, peer, tag, stored.size_bytes };
        message_batch_put(batch, &stored);
    }
    return completed;
}

// Returns the end of the details of a call's exit, of which it may have none.
static ALWAYS_INLINE uint8_t *write_results(uint8_t *at, const struct thread *thread, int error,
                                            struct completed completed,
                                            const volatile struct wire_message *asked, size_t count)
{
    if (!error && completed.receive_count != 1)
        return at;
    struct message_results results = { .error = error,
                                       .has_received = completed.receive_count == 1,
                                       .peer = completed.peer,
                                       .tag = completed.tag,
                                       .size_bytes = completed.size_bytes };
    // A call that sends and receives was asked for the receive second.
    if (count > 1 && asked->kind == WIRE_SEND)
        asked++;
    results.shows_envelope = !count || asked->peer != completed.peer || asked->tag != completed.tag;
    return message_results_write(at, &thread->messages->labels, &results);
}

// How many messages the record holds, or SIZE_MAX unless it is a sound one of that type.
static ALWAYS_INLINE size_t count_in(struct wire_slot slot, enum wire_record_type type)
{
    uint32_t count = wire_payload_bytes(slot) / sizeof(struct wire_message);
    struct wire_slot expected = wire_record_of(type, count * sizeof(struct wire_message), 0);
    return (slot.low ^ expected.low) >> 32 || count > WIRE_MAX_MESSAGES ? SIZE_MAX : count;
}

// Nearly every call passes through here, so what it writes to is in local variables.
size_t thread_take_plain_messages(struct thread *thread, const volatile struct wire_slot *slots,
                                  size_t slot_count)
{
    struct thread_chunk *chunk = &thread->chunk;
    const struct call_stack *stack = thread->stacks.current;
    slot_count = MIN(slot_count, MAX_PLAIN_SLOTS);
    if (!slot_count || wire_kind(slots[0]) != WIRE_RECORD || thread->chunk_stack != stack ||
        thread->ring->has_parts || chunk->last_ticks != thread->ticks ||
        call_stack_depth(stack) >= TRAIL_MAX_DEPTH)
        return 0;

    byte_buffer *columns = chunk->columns;
    vector_reserve(&columns[COLUMN_OPERATIONS], slot_count * VARINT_MAX_BYTES);
    vector_reserve(&columns[COLUMN_TIMES], slot_count * VARINT_MAX_BYTES);
    vector_reserve(&columns[COLUMN_DETAILS], slot_count * MESSAGE_ARGS_MAX_BYTES);
    uint8_t *operations = columns[COLUMN_OPERATIONS].items + columns[COLUMN_OPERATIONS].count;
    uint8_t *times = columns[COLUMN_TIMES].items + columns[COLUMN_TIMES].count;
    uint8_t *details = columns[COLUMN_DETAILS].items + columns[COLUMN_DETAILS].count;
    struct message_batch batch =
        message_batch_begin(&thread->messages->chunk, slot_count / MESSAGE_SLOTS);
    const uint64_t epoch_ticks = (uint64_t)thread->ring->epoch << 32;
    const uint64_t max_ticks = MIN(thread->next_state_ticks, thread->recorder->max_ticks);
    uint64_t last_ticks = chunk->last_ticks;
    uint32_t call_count = 0;

    const volatile struct wire_slot *at = slots;
    for (const volatile struct wire_slot *limit = slots + slot_count; at < limit; call_count++) {
        __builtin_prefetch((const void *)(at + PREFETCH_SLOTS));
        struct wire_slot begin = { at->low, at->high };
        size_t asked_count = count_in(begin, WIRE_MESSAGES_BEGIN);
        if (asked_count == SIZE_MAX || 1 + asked_count * MESSAGE_SLOTS >= (size_t)(limit - at))
            break;
        const volatile struct wire_slot *second = at + 1 + asked_count * MESSAGE_SLOTS;
        struct wire_slot end = { second->low, second->high };
        size_t done_count = count_in(end, WIRE_MESSAGES_END);
        uint64_t start_ticks = epoch_ticks | wire_low_ticks(begin);
        uint64_t end_ticks = epoch_ticks | wire_low_ticks(end);
        if (done_count == SIZE_MAX || done_count * MESSAGE_SLOTS >= (size_t)(limit - second) ||
            start_ticks < last_ticks || end_ticks < start_ticks || end_ticks >= max_ticks)
            break;
        times = varint_write_short(times, start_ticks - last_ticks);
        times = varint_write_short(times, end_ticks - start_ticks);
        last_ticks = end_ticks;

        const volatile struct wire_message *asked = (const volatile void *)(at + 1);
        const struct call_entry *entry = entry_of(thread, wire_address(begin), asked, asked_count);
        uint32_t size_bytes = entry->size_bytes;
        operations = varint_write(operations, size_bytes ? OP_ENTER_DETAILED
                                                         : (uint64_t)OP_ENTER + entry->name);
        memcpy(details, entry->details, USUAL_ENTRY_BYTES);
        if (size_bytes > USUAL_ENTRY_BYTES)
            memcpy(details, entry->details, size_bytes);
        uint8_t *results = details + size_bytes;

        struct completed completed = store(thread, &batch, (const volatile void *)(second + 1),
                                           done_count, 0, start_ticks, end_ticks);
        details =
            write_results(results, thread, (int)wire_address(end), completed, asked, asked_count);
        *operations++ = details == results ? OP_EXIT : OP_EXIT_DETAILED;
        at = second + 1 + done_count * MESSAGE_SLOTS;
    }

    message_batch_end(&batch);
    columns[COLUMN_OPERATIONS].count = (size_t)(operations - columns[COLUMN_OPERATIONS].items);
    columns[COLUMN_TIMES].count = (size_t)(times - columns[COLUMN_TIMES].items);
    columns[COLUMN_DETAILS].count = (size_t)(details - columns[COLUMN_DETAILS].items);
    chunk->slice_count += call_count;
    thread->tally.api_calls += call_count;
    thread->ticks = chunk->last_ticks = last_ticks;
    if (message_chunk_bytes(batch.chunk) >= sink_chunk_bytes(thread->recorder->sink))
        thread_messages_flush(thread, false);
    return (size_t)(at - slots);
}

static void begin_call(struct thread *thread, uint64_t value, const void *payload, size_t count)
{
    struct thread_messages *messages = thread->messages;
    if (messages->open_count == MAX_OPEN_CALLS) // the oldest was jumped out of
        memmove(messages->open, messages->open + 1,
                --messages->open_count * sizeof(*messages->open));
    struct open_message_call *call = &messages->open[messages->open_count++];
    memcpy(call->asked, payload, count * sizeof(*call->asked));
    call->asked_count = count;
    call->start_ticks = thread->ticks;
    call->depth = 0;

    struct call_stack *stack = thread->stacks.current;
    if (!thread_can_enter(thread, stack))
        return;
    const struct call_entry *entry = entry_of(thread, value, call->asked, count);
    uint64_t operation = entry->size_bytes ? OP_ENTER_DETAILED : (uint64_t)OP_ENTER + entry->name;
    put_bytes(thread_put(thread, stack, operation), entry->details, entry->size_bytes);
    // Just inside the frame on top, as any API call is.
    call->stack_pointer = call_stack_top(stack)->stack_pointer - 1;
    thread_push(thread, stack, entry->name, call->stack_pointer);
    call->stack_number = stack->number;
    call->depth = call_stack_depth(stack);
    thread->tally.api_calls++;
}

static bool is_on_stack(const struct open_message_call *call, const struct call_stack *stack)
{
    return call->depth && stack->number == call->stack_number &&
           call_stack_depth(stack) >= call->depth &&
           stack->calls.items[call->depth].stack_pointer == call->stack_pointer &&
           stack->calls.items[call->depth].start_ticks == call->start_ticks;
}

static void leave_call(struct thread *thread, const struct open_message_call *call, int error,
                       struct completed completed)
{
    struct call_stack *stack = thread->stacks.current;
    if (!is_on_stack(call, stack))
        return;
    uint8_t results[MESSAGE_ARGS_MAX_BYTES];
    uint8_t *end = write_results(results, thread, error, completed, call->asked, call->asked_count);
    thread_unwind_below(thread, stack, call->stack_pointer);
    thread_pop(thread, stack, end == results ? OP_EXIT : OP_EXIT_DETAILED);
    put_bytes(&thread->chunk.columns[COLUMN_DETAILS], results, (size_t)(end - results));
}

static struct completed store_now(struct thread *thread, const struct wire_message *messages,
                                  size_t count, unsigned flags, uint64_t wait_start_ticks)
{
    struct message_batch batch = message_batch_begin(&thread->messages->chunk, count);
    struct completed completed =
        store(thread, &batch, messages, count, flags, wait_start_ticks, thread->ticks);
    message_batch_end(&batch);
    if (message_chunk_bytes(batch.chunk) >= sink_chunk_bytes(thread->recorder->sink))
        thread_messages_flush(thread, false);
    return completed;
}

bool thread_take_messages(struct thread *thread, const struct ring_event *event)
{
    enum wire_record_type type = wire_type(event->slot);
    size_t count = count_in(event->slot, type);
    if (count == SIZE_MAX || cursor_left(&event->payload) != wire_payload_bytes(event->slot))
        return false;
    if (!thread->messages) {
        thread->messages = xcalloc(1, sizeof(*thread->messages));
        message_labels_init(&thread->messages->labels, &thread->recorder->names);
    }
    thread_advance(thread, event->ticks);
    if (type == WIRE_MESSAGES_BEGIN) {
        begin_call(thread, wire_address(event->slot), event->payload.at, count);
        return true;
    }
    struct thread_messages *messages = thread->messages;
    // It has none if its beginning was dropped.
    const struct open_message_call *call =
        messages->open_count ? &messages->open[messages->open_count - 1] : NULL;
    struct wire_message done[WIRE_MAX_MESSAGES];
    memcpy(done, event->payload.at, count * sizeof(*done));
    struct completed completed =
        store_now(thread, done, count, 0, call ? call->start_ticks : thread->ticks);
    if (call && type == WIRE_MESSAGES_END) {
        leave_call(thread, call, (int)wire_address(event->slot), completed);
        messages->open_count--;
    }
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
    if (chunk->header.slice_count && !thread->state.is_muted) {
        chunk->header.thread = thread_id(thread);
        sink_chunk(thread->recorder->sink, chunk->header, chunk->columns);
    }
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
                store_now(thread, &call->asked[i], 1, STORED_AWAITED, call->start_ticks);
    }
    thread_messages_flush(thread, true);
    free(messages);
    thread->messages = NULL;
}
