// One traced thread: its ring, its stacks, and the chunk that its events are going into.
#pragma once

#include "record/process.h"
#include "trail/thread_chunk.h"

// An API call that has not returned.
struct open_api_call {
    uint64_t plugin_link, stack_pointer;
    uint32_t stack_number;
    size_t depth;
};

struct thread {
    struct recorder *recorder;
    struct process *process;
    struct ring *ring;
    uint32_t id;
    bool has_id, has_exited;
    char *name; // as the catalog has it

    uint64_t ticks;             // of its latest event
    uint64_t state_count;       // how many of its process's states it has entered
    struct process_state state; // muted by either of the next two
    bool is_process_muted, is_paused;
    uint64_t next_state_ticks;
    uint64_t lost; // of the ring's count, that we have passed on

    struct stack_set stacks; // empty until its first drain
    VECTOR(struct open_api_call) api_calls;
    struct thread_waits *waits;       // NULL until its first
    struct thread_messages *messages; // the same

    // While it is muted, chunks are still made, and thrown away.
    struct thread_chunk chunk;
    bool has_chunk;
    uint64_t flushed_ticks;               // where its previous chunk ended
    const struct call_stack *chunk_stack; // that the chunk's operations act on
    uint32_t sequence;
    uint64_t bytes_since_keyframe;
    struct tally tally; // of the chunk

    uint64_t timed_calls;       // from hooks, roughly
    struct call_counts *counts; // NULL until it has an untimed call
};

// A thread's time never runs backwards, whatever its ring says.
static inline void thread_advance(struct thread *thread, uint64_t ticks)
{
    if (ticks > thread->ticks)
        thread->ticks = ticks;
}

// thread.c
struct thread *thread_create(struct process *process, struct ring *ring);
void thread_drain(struct thread *thread);
// Also frees it.
void thread_end(struct thread *thread);
void thread_set_paused(struct thread *thread, bool is_paused);
// Every open frame is unfinished.
void thread_note_gap(struct thread *thread, uint64_t lost);

// thread_output.c. Operations happen at thread->ticks.
uint32_t thread_id(struct thread *thread);
// Brings its catalog entry up to date, if it has events to write.
void thread_describe(struct thread *thread);
// `stack` may be NULL if the operation needs none. Returns the column for its details, but
// OP_SWITCH needs none and is put only if the stack changes.
byte_buffer *thread_put(struct thread *thread, const struct call_stack *stack, uint64_t operation);
// False if the stack is too deep. Otherwise put OP_ENTER or OP_ENTER_DETAILED first.
bool thread_can_enter(struct thread *thread, const struct call_stack *stack);
void thread_push(struct thread *thread, struct call_stack *stack, uint32_t name,
                 uint64_t stack_pointer);
// Both put the operations and pop the frames.
void thread_pop(struct thread *thread, struct call_stack *stack, enum thread_operation operation);
void thread_unwind_below(struct thread *thread, struct call_stack *stack, uint64_t stack_pointer);
// The caller forgets the stack's calls.
void thread_abandon(void *thread, struct call_stack *stack, bool for_good);
// `going_idle` frees the chunk's memory too.
void thread_flush(struct thread *thread, bool going_idle);

// thread_calls.c
// Takes as many of the ring's next slots as are plain entries and exits, and returns how many.
size_t thread_take_plain_calls(struct thread *thread, const volatile struct wire_slot *slots,
                               size_t slot_count);
void thread_take_hook(struct thread *thread, const struct ring_event *event);

// thread_named_calls.c. Also takes those that follow it in the ring.
void thread_take_named_calls(struct thread *thread, const struct ring_event *first);

// thread_records.c. Returns false if the record makes no sense.
bool thread_take_record(struct thread *thread, struct ring_event *event);
