// Reads the calling thread's stack without ever faulting, and sends it. Signal-safe. The thread
// must have a ring.
#pragma once

#include "runtime/record.h"
#include "wire/snapshot.h"

enum {
    SNAPSHOT_MAX_BYTES = 256 << 10, // of a thread's own stack
};

// The memory from a stack pointer up.
struct stack_view {
    const void *memory;
    size_t size_bytes;
    bool is_own; // it is the thread's own stack, and not a copy of some other
};

// `scratch` has room for SNAPSHOT_STACK_BYTES, or is NULL.
struct stack_view snapshot_view(uint64_t stack_pointer, void *scratch);

// Ends a record's payload with a <snapshot>.
void record_snapshot(struct record *record, const struct snapshot_registers *registers,
                     struct stack_view stack);
