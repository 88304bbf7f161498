// How well each instruction's warp requests used memory, for --memory.
#pragma once

#include <stdint.h>

// These numbers are stored in trails.
enum memory_flags {
    MEMORY_READS = 1,
    MEMORY_WRITES = 2, // with MEMORY_READS, an atomic
    MEMORY_IS_SHARED = 4,
    MEMORY_FLAG_LIMIT = 8,
};

// An INSPECTION_MEMORY record is an array of these, little-endian. They are what the launch's
// kernel did since its last record, which may span several launches, so only their sums mean
// anything. Global memory moves in sectors of 32 bytes, and shared memory in wavefronts, each of
// which takes at most one word from each bank.
struct memory_counts {
    uint32_t function, offset;
    uint64_t flags;
    uint64_t requests;
    uint64_t needed; // sectors or wavefronts, had the same bytes lain side by side
    uint64_t taken;
};
