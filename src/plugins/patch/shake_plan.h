// What --shake's patches are told about a kernel, in device memory.
#pragma once

#include <stdint.h>

enum {
    SHAKE_INSTRUCTION_BYTES = 16,
    SHAKE_COUNTERS = 1 << 20,
};

enum shake_instruction {
    SHAKE_LEAVE,
    SHAKE_DELAY,
    SHAKE_DELAY_AGAIN, // the host has been told
};

// A shake_instruction for each instruction follows it, in a byte.
struct shake_plan {
    uint64_t first_pc, seed;
    uint32_t instruction_count, longest_delay_ns;
    uint32_t *counters; // SHAKE_COUNTERS, which the context's kernels share
    uint8_t *reached;   // pinned. For each instruction, 1 + its shake_point_kind once it has run
};

// The launch tells one launch's counts from another's, so that nothing has to clear them.
static inline void *shake_argument(const struct shake_plan *plan, uint32_t launch)
{
    return (void *)((uint64_t)(launch & INT16_MAX) << 48 | (uintptr_t)plan);
}
