// The memory that the recorder shares with every traced process: one sparse memfd that holds a
// wire_session and then the rings. Both sides come from one build, which WIRE_VERSION checks.
#pragma once

#include "wire/counters.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// Its value is the name of the recorder's abstract socket, then the token, both in hex. A process
// sends a wire_hello there, and gets a wire_layout with the memfd.
#define WIRE_VARIABLE "TICKTRAIL_SESSION"
#define WIRE_RUNTIME_FILE "libticktrail-runtime.so"

enum {
    WIRE_VERSION = 1,
    WIRE_SOCKET_NAME_CHARS = 16,
    WIRE_TOKEN_CHARS = 32,

    WIRE_PAGE_BYTES = 4096,
    WIRE_BLOCK_BYTES = 65536,
    WIRE_MAX_BLOCKS = 64,
    WIRE_MAX_RINGS = 32768,
};

struct wire_hello {
    uint32_t version;
    char token[WIRE_TOKEN_CHARS];
};

// Each side keeps a private copy, which a wild write to the shared memory cannot change.
struct wire_layout {
    uint32_t ring_count;
    uint32_t ring_blocks; // from 2 to WIRE_MAX_BLOCKS
    bool uses_tsc;        // else ticks are nanoseconds of CLOCK_BOOTTIME
    bool drops_when_full;
    bool wants_all_calls;
    uint8_t hook_mode;
    uint32_t timer_period_ns; // if not 0, each thread samples itself with a CPU-time timer
    uint32_t waits;           // wire_wait_kinds
};

// A robust futex that one thread holds until it dies or execs, when the kernel marks it. Checking
// it takes no system call, and works across PID namespaces.
typedef pthread_mutex_t wire_lifeline;

static inline bool wire_holder_died(const wire_lifeline *lifeline)
{
    return __atomic_load_n(&lifeline->__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED;
}

enum wire_ring_state {
    WIRE_RING_FREE,
    WIRE_RING_CLAIMED, // a writer is filling in its header
    WIRE_RING_READY,   // until the recorder frees it, after its writer's death
};

struct wire_session {
    wire_lifeline recorder;
    _Atomic uint32_t stopped;
    _Atomic uint32_t doorbell; // a futex, raised to make the recorder drain now
    _Atomic uint32_t recorder_sleeps;
    _Atomic uint32_t has_python;
    _Atomic uint64_t last_serial;
    _Atomic uint64_t lost_without_ring, lost_by_vendor, lost_samples;
    _Atomic uint8_t ring_states[WIRE_MAX_RINGS]; // writers take the lowest free ring
};

// One writer and one reader. A thread has a ring for its events, and a process has one for what its
// threads' events refer to.
//
// Positions count bytes and never wrap. The writer fills one block at a time and always takes the
// lowest free block next, so a ring touches only as much memory as its worst backlog.
struct wire_ring {
    _Atomic uint64_t head; // first, for the hooks
    _Atomic uint64_t lost;
    _Alignas(64) _Atomic uint64_t tail;
    _Atomic uint32_t writer_sleeps;       // a futex
    uint8_t block_order[WIRE_MAX_BLOCKS]; // see wire_order_index()

    // Whatever led to a ring's creation was published before its serial was taken.
    uint64_t serial;
    uint64_t process_serial; // equal to `serial` in a process's ring
    uint64_t start_ticks;
    uint32_t pid, tid;
    char name[16];
    uint64_t stack_low, stack_high; // of the thread's own stack
    uint64_t fork_id;               // in the first rings of a forked child
    wire_lifeline writer;
    _Atomic bool outlives_writer;  // the process's first thread left, but others may run on
    _Atomic bool wants_counters;   // the recorder asks the thread to use its table
    _Atomic uint64_t salt_ticks;   // in a process's ring: see wire_salt()
    _Atomic uint64_t saved_serial; // likewise: the latest WIRE_SAVE that is in the file
};

enum {
    // The first events share the header's page, so a short thread touches only that page.
    WIRE_RING_HEADER_BYTES = 512,
    WIRE_SESSION_BYTES = (sizeof(struct wire_session) / WIRE_PAGE_BYTES + 1) * WIRE_PAGE_BYTES,
};
_Static_assert(sizeof(struct wire_ring) <= WIRE_RING_HEADER_BYTES, "the header must fit");

static inline uint64_t wire_ring_bytes(const struct wire_layout *layout)
{
    uint64_t block_bytes = WIRE_BLOCK_BYTES + WIRE_COUNTERS_PER_BLOCK * WIRE_COUNTER_BYTES;
    return WIRE_PAGE_BYTES + layout->ring_blocks * block_bytes;
}

static inline uint64_t wire_ring_offset(const struct wire_layout *layout, uint32_t index)
{
    return WIRE_SESSION_BYTES + index * wire_ring_bytes(layout);
}

// Where block_order says which block holds this position.
static inline uint32_t wire_order_index(uint64_t position)
{
    return position / WIRE_BLOCK_BYTES % WIRE_MAX_BLOCKS;
}

static inline uint8_t *wire_block(struct wire_ring *ring, uint32_t block)
{
    return (uint8_t *)ring + WIRE_RING_HEADER_BYTES + (uint64_t)block * WIRE_BLOCK_BYTES;
}

static inline struct wire_counter *wire_counters(struct wire_ring *ring, uint32_t ring_blocks)
{
    return (struct wire_counter *)wire_block(ring, ring_blocks);
}
