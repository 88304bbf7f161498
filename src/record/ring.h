// Reads one ring. The program can overwrite any of it at any time, so each value is read once and
// checked before it is used.
#pragma once

#include "base/bytes.h"
#include "wire/events.h"
#include "wire/session.h"

struct ring {
    // From its header.
    uint64_t serial, process_serial, fork_id, start_ticks;
    uint64_t stack_low, stack_high;
    uint32_t pid, tid;
    char name[17];

    bool writer_died; // before the last ring_look(), so nothing more will come
    uint32_t epoch;
    uint64_t corrupt_slots; // skipped; the reader may take from it

    struct wire_ring *shared;
    uint32_t index, block_count;
    uint64_t tail, head, wake_at;
    bool is_broken, has_parts;
    byte_buffer payload;
};

struct ring *ring_create(struct wire_ring *shared, uint32_t index, uint32_t block_count);
void ring_destroy(struct ring *ring);

// Fixes how far the following reads go.
void ring_look(struct ring *ring);

// The unread slots of the current block, for a reader that handles common events itself.
size_t ring_peek(const struct ring *ring, const volatile struct wire_slot **ret);
void ring_skip(struct ring *ring, size_t slot_count);

struct ring_event {
    struct wire_slot slot, second;
    uint64_t ticks;
    struct cursor payload; // of a record; it lasts until the next read
};

enum ring_result {
    RING_EMPTY,
    RING_EVENT,
    RING_CORRUPT // something was skipped
};

// No event can be later than `max_ticks`.
enum ring_result ring_read(struct ring *ring, uint64_t max_ticks, struct ring_event *ret);
