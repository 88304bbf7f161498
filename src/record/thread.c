#include "record/thread.h"

#include "record/call_counts.h"
#include "record/thread_messages.h"
#include "record/thread_waits.h"

struct thread *thread_create(struct process *process, struct ring *ring)
{
    struct thread *thread = xcalloc(1, sizeof(*thread));
    *thread = (struct thread){ .recorder = process->recorder,
                               .process = process,
                               .ring = ring,
                               .ticks = ring->start_ticks,
                               .state.is_muted = true };
    process->thread_count++;
    return thread;
}

// Not before the first drain, when the parent's thread has been drained past the fork.
static void init_stacks(struct thread *thread)
{
    const struct map_entry *fork = map_find(&thread->recorder->forks, thread->ring->fork_id);
    const struct inheritance *inheritance = fork ? fork->pointer : NULL;
    if (inheritance && inheritance->stacks.all.count)
        stack_set_init_copy(&thread->stacks, &inheritance->stacks);
    else
        stack_set_init(&thread->stacks, thread->ring->stack_low, thread->ring->stack_high);
    thread->stacks.on_abandon = thread_abandon;
    thread->stacks.context = thread;
}

static void enter_state(struct thread *thread, struct process_state state)
{
    thread->is_process_muted = state.is_muted;
    state.is_muted |= thread->is_paused;
    bool was_muted = thread->state.is_muted;
    if (state.is_muted != was_muted) {
        thread_advance(thread, state.ticks);
        thread_waits_cut(thread);
        if (state.is_muted && (thread->has_chunk || thread->sequence))
            thread_put(thread, NULL, OP_PAUSE);
        thread_flush(thread, false);
        thread->bytes_since_keyframe = UINT64_MAX;
    }
    thread->state = state;
    // The open calls go on from here, even if the thread does nothing more.
    if (was_muted && !state.is_muted && stack_set_open_calls(&thread->stacks))
        thread_put(thread, thread->stacks.current, OP_SWITCH);
}

void thread_set_paused(struct thread *thread, bool is_paused)
{
    thread->is_paused = is_paused;
    struct process_state state = thread->state;
    state.ticks = thread->ticks;
    state.is_muted = thread->is_process_muted;
    enter_state(thread, state);
}

static void catch_up(struct thread *thread, uint64_t ticks)
{
    const struct process *process = thread->process;
    if (thread->state_count < process->forgotten_states)
        thread->state_count = process->forgotten_states;
    size_t next = thread->state_count - process->forgotten_states;
    // Between two events, only the first pause and the last resume are kept. Otherwise every idle
    // thread would write a chunk for each.
    size_t first = next;
    size_t last_pause = next;
    for (; next < process->states.count && process->states.items[next].ticks <= ticks; next++)
        if (process->states.items[next].is_muted)
            last_pause = next;
    for (size_t i = first; i < next; i++)
        if (i >= last_pause || !thread->state.is_muted)
            enter_state(thread, process->states.items[i]);
    thread->state_count = process->forgotten_states + next;
    thread->next_state_ticks =
        next < process->states.count ? process->states.items[next].ticks : UINT64_MAX;
}

void thread_note_gap(struct thread *thread, uint64_t lost)
{
    put_varint(thread_put(thread, NULL, OP_GAP), lost);
    stack_set_forget_calls(&thread->stacks);
    thread->api_calls.count = 0;
    thread_waits_note_gap(thread);
    thread_messages_note_gap(thread);
}

static void note_corruption(struct thread *thread)
{
    uint64_t lost = thread->ring->corrupt_slots;
    thread->ring->corrupt_slots = 0;
    thread->recorder->lost[LOSS_CORRUPT] += lost;
    thread_note_gap(thread, lost);
}

static void take_event(struct thread *thread, struct ring_event *event)
{
    if (event->ticks >= thread->next_state_ticks) {
        catch_up(thread, event->ticks);
        address_space_use_layout(&thread->process->space, thread->state.layout);
    }
    if (wire_kind(event->slot) == WIRE_RECORD) {
        thread->ring->corrupt_slots += !thread_take_record(thread, event);
    } else if (wire_kind(event->slot) == WIRE_NAMED) {
        thread_take_named_calls(thread, event);
    } else {
        thread_advance(thread, event->ticks);
        thread_take_hook(thread, event);
    }
}

void thread_drain(struct thread *thread)
{
    struct ring *ring = thread->ring;
    if (!thread->stacks.all.count)
        init_stacks(thread);
    catch_up(thread, thread->ticks);
    if (ring->tail != ring->head)
        address_space_use_layout(&thread->process->space, thread->state.layout);

    size_t full_bytes = sink_chunk_bytes(thread->recorder->sink);
    for (;;) {
        if (thread_chunk_bytes(&thread->chunk) >= full_bytes)
            thread_flush(thread, false);
        const volatile struct wire_slot *slots;
        size_t available = ring_peek(ring, &slots);
        available = available < full_bytes / 4 ? available : full_bytes / 4;
        size_t taken = thread_take_plain_calls(thread, slots, available);
        if (!taken && thread->messages)
            taken = thread_take_plain_messages(thread, slots, available);
        ring_skip(ring, taken);
        if (taken && (taken == available || thread->messages))
            continue;
        struct ring_event event;
        enum ring_result result = ring_read(ring, thread->recorder->max_ticks, &event);
        if (result == RING_EMPTY)
            break;
        if (result == RING_EVENT)
            take_event(thread, &event);
        if (ring->corrupt_slots)
            note_corruption(thread);
    }
    if (!ring->writer_died)
        catch_up(thread, thread->recorder->settled_ticks);
}

void thread_end(struct thread *thread)
{
    struct process *process = thread->process;
    call_counts_end_thread(thread);
    // The thread may have ended while its ring was full.
    uint64_t lost = thread->ring->shared->lost;
    if (thread->recorder->arena->layout.drops_when_full && lost > thread->lost) {
        thread->recorder->lost[LOSS_RING_FULL] += lost - thread->lost;
        thread_note_gap(thread, lost - thread->lost);
    }
    if (!thread->has_exited && (thread->waits || stack_set_open_calls(&thread->stacks))) {
        catch_up(thread, process_last_ticks(process));
        thread_advance(thread, process_last_ticks(process));
    }
    thread_waits_end(thread);
    thread_messages_end(thread);
    if (thread->state.is_muted) { // its last chunk closed every frame
        thread_flush(thread, false);
        stack_set_forget_calls(&thread->stacks);
        thread->state.is_muted = false;
    }
    if (thread->has_chunk || thread->has_id) {
        put_varint(thread_put(thread, NULL, OP_END), !thread->has_exited && !process->exec_ticks);
        thread->chunk.flags |= CHUNK_ENDS_THREAD;
    }
    thread_flush(thread, true);

    process->thread_count--;
    arena_release(thread->recorder->arena, thread->ring);
    stack_set_deinit(&thread->stacks);
    vector_deinit(&thread->api_calls);
    free(thread->name);
    free(thread);
}
