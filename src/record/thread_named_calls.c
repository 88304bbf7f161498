// Calls of interpreted functions, which a plugin names. Many share one native frame, so they nest
// by their order, and an exit finds its entry by name.

#include "record/thread.h"

#include <sys/param.h>

enum {
    // How far down an exit looks for its entry. One that has none must not cost a deep stack's
    // depth.
    MAX_SKIPPED_FRAMES = 1024,
    MAX_COLUMN_BYTES_PER_CALL = 5,
    PREFETCH_SLOTS = 64,
};

static inline bool is_native(const struct open_call *call)
{
    return call->stack_pointer % 8 == 0;
}

// Just inside the native frame on top, however many there are: what they call must lie below.
static inline uint64_t place_inside(const struct open_call *top)
{
    return top->stack_pointer - is_native(top);
}

static inline uint32_t name_in(struct thread *thread, struct wire_slot slot)
{
    return plugin_names_function(&thread->process->plugin_names, &thread->recorder->names,
                                 thread->recorder->hot.filter, (uint32_t)wire_address(slot));
}

static inline bool is_exit(struct wire_slot slot)
{
    return wire_address(slot) & WIRE_NAMED_EXIT;
}

static void take_entry(struct thread *thread, struct call_stack *stack, uint32_t name)
{
    if (!thread_can_enter(thread, stack)) {
        stack->excess++;
        return;
    }
    thread_put(thread, stack, (uint64_t)OP_ENTER + name);
    thread_push(thread, stack, name, place_inside(call_stack_top(stack)));
    thread->tally.calls++;
}

// It has no entry if the call began before tracing did, or before a gap.
static void take_exit(struct thread *thread, struct call_stack *stack, uint32_t name)
{
    if (stack->excess) {
        stack->excess--;
        return;
    }
    const struct open_call *top = call_stack_top(stack);
    for (size_t skipped = 0; skipped < call_stack_depth(stack) && skipped <= MAX_SKIPPED_FRAMES &&
                             !is_native(top - skipped);
         skipped++) {
        if ((top - skipped)->name == name) {
            while (skipped--)
                thread_pop(thread, stack, OP_UNWOUND);
            thread_pop(thread, stack, OP_EXIT);
            return;
        }
    }
}

static void take_one(struct thread *thread, struct wire_slot slot)
{
    struct call_stack *stack = stack_set_select(&thread->stacks, wire_stack(slot));
    thread_unwind_below(thread, stack, wire_stack(slot));
    if (wire_address(slot) == WIRE_NAMED_EXIT) {
        stack->excess = 0;
        while (call_stack_depth(stack) && !is_native(call_stack_top(stack)))
            thread_pop(thread, stack, OP_UNWOUND);
        return;
    }
    uint32_t name = name_in(thread, slot);
    if (name == NAME_SKIPPED)
        return;
    if (is_exit(slot))
        take_exit(thread, stack, name);
    else
        take_entry(thread, stack, name);
}

// Takes as many slots as are plain entries and exits, and returns how many.
static size_t take_plain(struct thread *thread, const volatile struct wire_slot *slots,
                         size_t slot_count)
{
    struct call_stack *stack = thread->stacks.current;
    struct thread_chunk *chunk = &thread->chunk;
    if (thread->chunk_stack != stack || thread->ring->has_parts || stack->excess ||
        chunk->last_ticks != thread->ticks || stack->calls.count + slot_count > TRAIL_MAX_DEPTH)
        return 0;

    byte_buffer *columns = chunk->columns;
    vector_reserve(&columns[COLUMN_OPERATIONS], slot_count * MAX_COLUMN_BYTES_PER_CALL);
    vector_reserve(&columns[COLUMN_TIMES], slot_count * MAX_COLUMN_BYTES_PER_CALL);
    uint8_t *operations = columns[COLUMN_OPERATIONS].items + columns[COLUMN_OPERATIONS].count;
    uint8_t *times = columns[COLUMN_TIMES].items + columns[COLUMN_TIMES].count;
    struct open_call *top = call_stack_top(stack);
    const struct open_call *highest = stack->calls.items + stack->calls.capacity - 1;
    const uint64_t epoch_ticks = (uint64_t)thread->ring->epoch << 32;
    const uint64_t end_ticks = MIN(thread->next_state_ticks, thread->recorder->max_ticks);
    uint64_t last_ticks = chunk->last_ticks;
    uint32_t entries = 0;

    size_t taken = 0;
    for (; taken < slot_count; taken++) {
        __builtin_prefetch((const void *)(slots + taken + PREFETCH_SLOTS));
        struct wire_slot slot = { slots[taken].low, slots[taken].high };
        uint64_t ticks = epoch_ticks | wire_low_ticks(slot);
        if (wire_kind(slot) != WIRE_NAMED || !(uint32_t)wire_address(slot) ||
            ticks - last_ticks > UINT32_MAX || ticks >= end_ticks ||
            wire_stack(slot) > top->stack_pointer ||
            wire_stack(slot) - thread->stacks.window_low >= thread->stacks.window_size)
            break;
        uint32_t name = name_in(thread, slot);
        if (name == NAME_SKIPPED)
            continue;
        if (is_exit(slot)) {
            if (top == stack->calls.items || top->name != name || is_native(top))
                break;
            top--;
            *operations++ = OP_EXIT;
        } else {
            if (top == highest)
                break;
            top[1] = (struct open_call){ place_inside(top), ticks, name };
            top++;
            operations = varint_write(operations, (uint64_t)OP_ENTER + name);
            entries++;
        }
        times = varint_write(times, ticks - last_ticks);
        last_ticks = ticks;
    }

    columns[COLUMN_OPERATIONS].count = (size_t)(operations - columns[COLUMN_OPERATIONS].items);
    columns[COLUMN_TIMES].count = (size_t)(times - columns[COLUMN_TIMES].items);
    stack->calls.count = (size_t)(top - stack->calls.items) + 1;
    chunk->slice_count += entries;
    thread->tally.calls += entries;
    thread->ticks = chunk->last_ticks = last_ticks;
    return taken;
}

void thread_take_named_calls(struct thread *thread, const struct ring_event *first)
{
    thread_advance(thread, first->ticks);
    take_one(thread, first->slot);
    const volatile struct wire_slot *slots;
    size_t available = ring_peek(thread->ring, &slots);
    size_t share = sink_chunk_bytes(thread->recorder->sink) / 4;
    ring_skip(thread->ring, take_plain(thread, slots, MIN(available, share)));
}
