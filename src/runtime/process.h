// Starts the runtime, follows fork(), and owns the process's ring.
#pragma once

#include "runtime/writer.h"

// The kernel clears this page in the child of any kind of fork.
struct process {
    _Alignas(WIRE_PAGE_BYTES) _Atomic uint64_t generation; // the ring's serial, or 0 without one
    uint64_t key;                                          // the generation, in the high half
    _Atomic uint64_t salt; // see wire_salt(); 0 until a thread counts
    _Atomic bool locked, attaching, has_threads;
    uint32_t pid, first_tid;
    struct writer writer;
};

extern HIDDEN struct process this_process;

// Does nothing after the first call.
void runtime_start(void);

// Gives the process a ring if it has none. Block signals first.
bool process_attach(void);

// False in the child of a vfork().
bool process_is_caller(void);

// Block signals first.
void process_lock(void);
void process_unlock(void);

// Needs the lock. Waits while the ring is full.
void process_emit(struct wire_slot *slots, size_t slot_count);

void process_emit_value(enum wire_record_type type, uint64_t value);
void process_note_thread_end(void);
