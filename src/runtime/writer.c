#include "runtime/writer.h"

#include "runtime/clock.h"

#include <time.h>

enum {
    SPARE_SLOTS = 6, // a gap, a stall and an event, each of which may need an epoch
    // How soon a waiting thread notices that the recorder has died.
    WAIT_NS = 100 * 1000 * 1000,
};

void writer_init(struct writer *writer, struct wire_ring *ring)
{
    writer->ring = ring;
    writer->serial = ring->serial;
    writer->epoch = (uint32_t)(ring->start_ticks >> 32);
    writer->block = wire_block(ring, 0);
    writer->block_order[0] = 0;
    writer->block_start = 0;
    writer->limit = WIRE_BLOCK_BYTES;
}

static uint64_t block_end(const struct writer *writer)
{
    return writer->block_start + WIRE_BLOCK_BYTES;
}

// Counts the one being filled.
static uint64_t unread_blocks(const struct writer *writer)
{
    return block_end(writer) / WIRE_BLOCK_BYTES - writer->ring->tail / WIRE_BLOCK_BYTES;
}

bool writer_is_full(const struct writer *writer)
{
    return unread_blocks(writer) >= session_layout.ring_blocks;
}

uint64_t writer_free_blocks(const struct writer *writer)
{
    uint64_t unread = unread_blocks(writer);
    return unread < session_layout.ring_blocks ? session_layout.ring_blocks - unread : 0;
}

static bool take_next_block(struct writer *writer)
{
    struct wire_ring *ring = writer->ring;
    uint64_t unread = unread_blocks(writer);
    // A wake-up costs microseconds, so the recorder gets work in large batches.
    if (unread >= session_layout.ring_blocks / 4)
        session_wake_recorder();
    if (!session_is_live() || unread >= session_layout.ring_blocks)
        return false;

    uint64_t taken = 0;
    for (uint64_t i = 1; i <= unread; i++)
        taken |=
            1ULL << writer->block_order[wire_order_index(block_end(writer) - i * WIRE_BLOCK_BYTES)];
    uint8_t block = (uint8_t)__builtin_ctzll(~taken);

    uint64_t head = ring->head;
    if (head < block_end(writer))
        *(struct wire_slot *)(writer->block + head % WIRE_BLOCK_BYTES) =
            wire_record_of(WIRE_PAD, 0, 0);
    uint32_t index = wire_order_index(block_end(writer));
    ring->block_order[index] = writer->block_order[index] = block;
    atomic_store_explicit(&ring->head, block_end(writer), memory_order_release);
    writer->block = wire_block(ring, block);
    writer->block_start += WIRE_BLOCK_BYTES;
    return true;
}

bool writer_reserve(struct writer *writer, size_t slot_count)
{
    uint64_t room = block_end(writer) - writer->ring->head;
    if (room > WIRE_BLOCK_BYTES || room % WIRE_SLOT_BYTES) { // the program has overwritten it
        writer->ring->head = block_end(writer);
        room = 0;
    }
    bool fits = writer->limit && room >= (slot_count + SPARE_SLOTS) * WIRE_SLOT_BYTES;
    // While the ring is full no event may take the fast path, however small, or it would pass the
    // one that is waiting or was dropped.
    writer->limit = fits || take_next_block(writer) ? block_end(writer) : 0;
    return writer->limit != 0;
}

void writer_put(struct writer *writer, struct wire_slot *slots, size_t slot_count)
{
    uint64_t head = writer->ring->head;
    struct wire_slot *to = (struct wire_slot *)(writer->block + head % WIRE_BLOCK_BYTES);
    uint64_t ticks = clock_ticks();
    if (ticks >> 32 != writer->epoch) {
        writer->epoch = (uint32_t)(ticks >> 32);
        *to++ = wire_record_of(WIRE_EPOCH, 0, writer->epoch);
        head += WIRE_SLOT_BYTES;
    }
    wire_stamp(slots, ticks);
    for (size_t i = 0; i < slot_count; i++)
        to[i] = slots[i];
    atomic_store_explicit(&writer->ring->head, head + slot_count * WIRE_SLOT_BYTES,
                          memory_order_release);
}

void writer_wait(const struct writer *writer)
{
    struct wire_ring *ring = writer->ring;
    ring->writer_sleeps = 1;
    struct timespec timeout = { .tv_nsec = WAIT_NS };
    if (writer_is_full(writer))
        sys(futex, &ring->writer_sleeps, FUTEX_WAIT, 1, &timeout);
}
