// The writing end of one ring. Nothing here may be interrupted by another use of the same writer.
#pragma once

#include "runtime/session.h"

struct writer {
    struct wire_ring *ring;
    uint64_t block_start; // the position of `block`
    uint8_t *block;
    uint64_t limit; // events may end at or before this position
    uint32_t epoch; // the high half of the last event's time
    uint64_t serial;
    uint8_t block_order[WIRE_MAX_BLOCKS];
};

void writer_init(struct writer *writer, struct wire_ring *ring);

// Makes room for an event of that many slots, and for a few one-slot records before it. False if
// the ring is full or the recorder has gone.
bool writer_reserve(struct writer *writer, size_t slot_count);

bool writer_is_full(const struct writer *writer);
uint64_t writer_free_blocks(const struct writer *writer);

// The program has overwritten the ring's header, so the recorder may never drain it again.
static inline bool writer_has_lost_ring(const struct writer *writer)
{
    return writer->ring->serial != writer->serial;
}

// Stamps the event with the time, and publishes it in reserved room.
void writer_put(struct writer *writer, struct wire_slot *slots, size_t slot_count);

// Sleeps for a short while, or until the ring has a free block.
void writer_wait(const struct writer *writer);
