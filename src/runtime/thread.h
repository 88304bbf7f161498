// Appends events to the calling thread's ring. Signal-safe.
#pragma once

#include "runtime/writer.h"

struct thread {
    // The hooks point the thread's rseq area at their section without checking that it has one. A
    // distance of 0 makes them write here instead.
    uint64_t no_rseq;
    intptr_t rseq_distance;
    // The process's key with the writer's epoch, or NO_FAST_PATH. One comparison so shows a hook a
    // fork, a new epoch, a full ring and a thread that has none.
    uint64_t fast_key;
    uint64_t generation; // of the process that the ring was claimed in
    struct wire_counter *counters;
    struct writer writer;

    uint64_t fork_id; // during fork(), and in its child
    uint64_t vfork_stack_pointer;
    uint64_t retry_claim_ticks;
    bool has_gap;
    int range_depth;
};

extern HIDDEN __thread struct thread this_thread;

void threads_init(void);

// `counts` is false for what is no event by itself, such as the end of a call. Returns false if the
// event was not written.
bool thread_emit(struct wire_slot *slots, size_t slot_count, bool counts);

// A record whose payload is two plain words. Every GPU launch pays for two, so nothing is encoded.
void thread_emit_words(enum wire_record_type type, uint64_t value, uint64_t low, uint64_t high,
                       bool counts);

static inline void thread_emit_value(enum wire_record_type type, uint64_t value)
{
    struct wire_slot slot = wire_record_of(type, 0, value);
    thread_emit(&slot, 1, false);
}

// Whether it may have open calls, even if only from before a fork.
static inline bool thread_has_calls(void)
{
    return this_thread.generation != 0;
}

// Claims a ring if the thread has none. False if it cannot.
bool thread_ensure_ring(void);

// Arranges to hear if the calling thread ends before its process does.
void thread_watch_for_end(void);

// Every call whose return address lies below this stack pointer has ended.
EXPORT void ticktrail_unwind_v1(uint64_t stack_pointer);
