// Entries and exits from the compiler's hooks.

#include "record/thread_hot.h"

enum {
    // An id takes at most 5 bytes, and a step within an epoch too.
    MAX_COLUMN_BYTES_PER_CALL = 5,
    PREFETCH_SLOTS = 64, // they are in another core's cache
};

// Where the function's return address is, for a hook that ran inside its frame.
static inline uint64_t frame_of(struct site site, struct wire_slot slot, struct wire_slot second)
{
    uint64_t base = site.from_frame_pointer ? wire_stack(second) : wire_stack(slot) + 8;
    return (base + (uint64_t)(int64_t)site.frame_offset - 8) & WIRE_48_BITS;
}

// Nearly every event passes through here, so all that it needs is in local variables.
size_t thread_take_plain_calls(struct thread *thread, const volatile struct wire_slot *slots,
                               size_t slot_count)
{
    // Then each call needs judging, and we come here between any two events.
    if (thread->recorder->hot.policy != HOT_TIME) {
        thread_end_untimed_frames(thread);
        return 0;
    }
    struct call_stack *stack = thread->stacks.current;
    struct thread_chunk *chunk = &thread->chunk;
    uint64_t epoch_ticks = (uint64_t)thread->ring->epoch << 32;
    uint64_t end_ticks = thread->next_state_ticks < thread->recorder->max_ticks
                             ? thread->next_state_ticks
                             : thread->recorder->max_ticks;
    if (!slot_count || thread->chunk_stack != stack || thread->ring->has_parts ||
        chunk->last_ticks != thread->ticks || chunk->last_ticks < epoch_ticks ||
        end_ticks <= chunk->last_ticks)
        return 0;

    byte_buffer *columns = chunk->columns;
    vector_reserve(&columns[COLUMN_OPERATIONS], slot_count * MAX_COLUMN_BYTES_PER_CALL);
    vector_reserve(&columns[COLUMN_TIMES], slot_count * MAX_COLUMN_BYTES_PER_CALL);
    uint8_t *operations = columns[COLUMN_OPERATIONS].items + columns[COLUMN_OPERATIONS].count;
    uint8_t *times = columns[COLUMN_TIMES].items + columns[COLUMN_TIMES].count;
    struct open_call *top = call_stack_top(stack);
    size_t max_depth =
        stack->calls.capacity <= TRAIL_MAX_DEPTH ? stack->calls.capacity - 1 : TRAIL_MAX_DEPTH;
    const struct open_call *highest = stack->calls.items + max_depth;
    const struct map sites = thread->process->space.sites;
    const uint64_t window_low = thread->stacks.window_low;
    const uint64_t window_size = thread->stacks.window_size;
    uint64_t last_ticks = chunk->last_ticks;
    uint32_t entries = 0;

    const volatile struct wire_slot *at = slots;
    for (const volatile struct wire_slot *end = slots + slot_count; at < end; at++) {
        __builtin_prefetch((const void *)(at + PREFETCH_SLOTS));
        struct wire_slot slot = { at->low, at->high };
        uint64_t ticks = epoch_ticks | wire_low_ticks(slot);
        uint64_t stack_pointer = wire_stack(slot);
        unsigned kind = wire_kind(slot);
        if (ticks < last_ticks || ticks >= end_ticks)
            break;
        if (kind == WIRE_EXIT) {
            if (stack_pointer != top->stack_pointer)
                break;
            top--;
            *operations++ = OP_EXIT;
        } else {
            const struct map_entry *entry = map_find(&sites, wire_address(slot));
            if (!entry)
                break;
            struct site site = site_of(entry);
            bool is_inside = kind != WIRE_ENTER;
            if (is_inside) {
                if ((kind != WIRE_ENTER_INSIDE && kind != WIRE_EXIT_INSIDE) || at + 1 == end)
                    break;
                struct wire_slot second = { at[1].low, at[1].high };
                if (hook_was_jumped_to(second))
                    break;
                stack_pointer = frame_of(site, slot, second);
            }
            if (kind == WIRE_EXIT_INSIDE) {
                if (stack_pointer != top->stack_pointer || site.name != top->name)
                    break;
                top--;
                *operations++ = OP_EXIT;
            } else {
                if (stack_pointer - site.is_inlined >= top->stack_pointer || top == highest ||
                    stack_pointer - window_low >= window_size)
                    break;
                *++top = (struct open_call){ stack_pointer, ticks, site.name };
                operations = varint_write(operations, (uint64_t)OP_ENTER + site.name);
                entries++;
            }
            at += is_inside;
        }
        times = varint_write(times, ticks - last_ticks);
        last_ticks = ticks;
    }

    columns[COLUMN_OPERATIONS].count = (size_t)(operations - columns[COLUMN_OPERATIONS].items);
    columns[COLUMN_TIMES].count = (size_t)(times - columns[COLUMN_TIMES].items);
    stack->calls.count = (size_t)(top - stack->calls.items) + 1;
    chunk->slice_count += entries;
    thread->tally.calls += entries;
    thread->timed_calls += thread->state.is_muted ? 0 : entries;
    thread->ticks = chunk->last_ticks = last_ticks;
    return (size_t)(at - slots);
}

struct site thread_find_site(struct thread *thread, const struct ring_event *event,
                             uint64_t *ret_stack_pointer)
{
    struct recorder *recorder = thread->recorder;
    unsigned kind = wire_kind(event->slot);
    struct site_query query = { .address = wire_address(event->slot),
                                .function = wire_address(event->second),
                                .is_entry = kind != WIRE_EXIT_INSIDE,
                                .pid = thread->process->pid,
                                .hot = &recorder->hot };
    struct site site =
        address_space_site(&thread->process->space, &recorder->modules, &recorder->names, &query);
    *ret_stack_pointer = kind == WIRE_ENTER_INSIDE || kind == WIRE_EXIT_INSIDE
                             ? frame_of(site, event->slot, event->second)
                             : wire_stack(event->slot);
    return site;
}

void thread_enter_call(struct thread *thread, struct site site, uint64_t stack_pointer)
{
    // Whatever had this place on the stack is gone, unless it is what we were inlined into.
    struct call_stack *stack = stack_set_select(&thread->stacks, stack_pointer);
    thread_unwind_below(thread, stack, stack_pointer + !site.is_inlined);
    if (!thread_can_enter(thread, stack))
        return;
    thread_put(thread, stack, (uint64_t)OP_ENTER + site.name);
    thread_push(thread, stack, site.name, stack_pointer);
    thread->tally.calls++;
}

// Of the frames that share its place on the stack, it ends the innermost one with the hook's name,
// or if the hook has none the outermost.
const struct open_call *thread_exit_call(struct thread *thread, const struct ring_event *event)
{
    bool has_name = wire_kind(event->slot) != WIRE_EXIT && !hook_was_jumped_to(event->second);
    uint64_t stack_pointer = wire_stack(event->slot);
    uint32_t name = has_name ? thread_find_site(thread, event, &stack_pointer).name : 0;
    struct call_stack *stack = stack_set_select(&thread->stacks, stack_pointer);
    thread_unwind_below(thread, stack, stack_pointer);
    const struct open_call *call = call_stack_top(stack);
    for (; call->stack_pointer == stack_pointer; call--) {
        if (has_name ? call->name == name : call[-1].stack_pointer != stack_pointer) {
            while (call_stack_top(stack) != call)
                thread_pop(thread, stack, OP_UNWOUND);
            thread_pop(thread, stack, OP_EXIT);
            return call;
        }
    }
    return NULL;
}

void thread_take_hook(struct thread *thread, const struct ring_event *event)
{
    unsigned kind = wire_kind(event->slot);
    if (thread->recorder->hot.selects) {
        thread_take_selected_hook(thread, event);
    } else if (kind == WIRE_ENTER || kind == WIRE_ENTER_INSIDE) {
        uint64_t stack_pointer;
        struct site site = thread_find_site(thread, event, &stack_pointer);
        thread_enter_call(thread, site, stack_pointer);
    } else {
        thread_exit_call(thread, event);
    }
}
