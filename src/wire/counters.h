// A thread's table of counters, which follows the blocks of its ring. A hook that finds its call
// there adds 1, and writes no event. Only the recorder fills the table, from the events that it
// gets, so it knows what each counter stands for, and a full table costs only time.
#pragma once

// What the hooks do.
#define WIRE_HOOKS_TIME 0   // write events
#define WIRE_HOOKS_FILTER 1 // look in the table first, with a `from` of 0
#define WIRE_HOOKS_HOT 2    // the same, but entries use their `from`, and send it in WIRE_CALLED

#define WIRE_COUNTER_BYTES 32
#define WIRE_COUNTERS_PER_BLOCK 256
#define WIRE_COUNTER_PROBES 8 // the search also ends at a key of 0
#define WIRE_COUNTER_HASH 0x61c88647
#define WIRE_COUNTER_HASH_SHIFT 13
#define WIRE_PATCH_BIT 63 // of a count: the hook is to clear it, and remove its own call

#ifndef __ASSEMBLER__

#include <stdatomic.h>
#include <stdint.h>

// A site is the hook's return address, or the function if that jumped to the hook. `from` is the
// function's own return address.
struct wire_counter {
    _Atomic uint64_t key; // the site, exclusive-or the process's salt
    _Atomic uint64_t from;
    _Atomic uint64_t count;
    uint64_t unused;
};
_Static_assert(sizeof(struct wire_counter) == WIRE_COUNTER_BYTES, "the hooks depend on it");

// A process voids every counter at once by taking a new salt: after a fork, when it loads code, and
// when it pauses or resumes.
static inline uint64_t wire_salt(uint64_t process_serial, uint64_t salt_ticks)
{
    return (salt_ticks + (process_serial << 40)) * 0x9e3779b97f4a7c15 | 1ULL << 63;
}

static inline uint32_t wire_counter_mask(uint32_t ring_blocks)
{
    return (ring_blocks * WIRE_COUNTERS_PER_BLOCK - 1) * WIRE_COUNTER_BYTES;
}

// Where the search starts. It does not wrap, but runs on into the rest of the ring's last page.
static inline uint32_t wire_counter_index(uint32_t ring_blocks, uint64_t site, uint64_t from)
{
    uint32_t hash = (uint32_t)(site + from * 8) * WIRE_COUNTER_HASH >> WIRE_COUNTER_HASH_SHIFT;
    return (hash & wire_counter_mask(ring_blocks)) / WIRE_COUNTER_BYTES;
}

#endif
