// The recorder's side of the shared memory.
#pragma once

#include "base/error.h"
#include "record/ring.h"

struct arena_slot {
    struct wire_ring *mapping;
    bool is_adopted;
};

struct arena {
    int fd;
    struct wire_layout layout;
    struct wire_session *session;
    bool holds_lifeline;
    VECTOR(struct arena_slot) slots;
};

typedef VECTOR(struct ring *) ring_list;

struct error *arena_init(struct arena *arena, bool uses_tsc, bool drops_when_full);
void arena_deinit(struct arena *arena);

// From now on, the calling thread's death tells traced processes that the recorder has gone.
void arena_hold_lifeline(struct arena *arena);

// Appends the rings that have appeared, in an order in which causes precede their effects.
void arena_adopt(struct arena *arena, ring_list *rings);

// Frees the ring, for another thread if its writer has died.
void arena_release(struct arena *arena, struct ring *ring);

// Read this before draining, and pass it to arena_sleep() afterwards.
uint32_t arena_doorbell(const struct arena *arena);
void arena_sleep(struct arena *arena, uint32_t doorbell, uint64_t timeout_ns);

// Thread-safe.
void arena_wake(struct arena *arena);
