// Turns a snapshot of a thread into named frames, inlined ones included.
#pragma once

#include "record/address_space.h"
#include "trail/sample_chunk.h"
#include "wire/snapshot.h"

struct snapshot {
    struct snapshot_registers registers;
    const void *stack; // a copy of the memory from the stack pointer up; it may hold anything
    size_t stack_bytes;
};

// Where the snapshot was taken. Code is looked up in the layout of the last call to
// address_space_use_layout().
struct sample_origin {
    struct address_space *space;
    struct modules *modules;
    struct names *names;
    uint32_t pid;
};

// Replaces what `ret` holds with at least one frame, and leaves room for one more below
// SAMPLE_MAX_DEPTH. Returns whether the stack is whole: it reaches the thread's first frame.
bool sample_stack_of(const struct sample_origin *origin, const struct snapshot *snapshot,
                     sample_stack *ret);

// A frame that is no place in the program, such as "[kernel]".
struct sample_frame sample_frame_named(struct names *names, const char *text);

// The mapping for `size` bytes of the file from `file_offset` on, at `address`, as the kernel and
// /proc/PID/maps give them. The path may be "[vdso]". False if it is not a module that can be read.
bool sample_mapping_of(struct modules *modules, uint32_t pid, const char *path, uint64_t address,
                       uint64_t size, uint64_t file_offset, struct mapping *ret);
