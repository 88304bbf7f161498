#include "record/ring.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    // A name, and every argument with a name and a text of its own.
    MAX_RECORD_BYTES = (2 * WIRE_MAX_ARGS + 2) * WIRE_MAX_TEXT_BYTES,
};

struct ring *ring_create(struct wire_ring *shared, uint32_t index, uint32_t block_count)
{
    struct ring *ring = xcalloc(1, sizeof(*ring));
    *ring = (struct ring){ .serial = shared->serial,
                           .process_serial = shared->process_serial,
                           .fork_id = shared->fork_id,
                           .start_ticks = shared->start_ticks,
                           .stack_low = shared->stack_low,
                           .stack_high = shared->stack_high,
                           .pid = shared->pid,
                           .tid = shared->tid,
                           .shared = shared,
                           .index = index,
                           .block_count = block_count };
    memcpy(ring->name, shared->name, sizeof(shared->name));
    ring->epoch = (uint32_t)(ring->start_ticks >> 32);
    return ring;
}

void ring_destroy(struct ring *ring)
{
    vector_deinit(&ring->payload);
    free(ring);
}

static void free_room(struct ring *ring)
{
    ring->shared->tail = ring->tail;
    // A waiting writer sleeps until half of the room is free, or it would wake for every block.
    if (ring->tail >= ring->wake_at && ring->shared->writer_sleeps &&
        atomic_exchange(&ring->shared->writer_sleeps, 0))
        syscall(SYS_futex, &ring->shared->writer_sleeps, FUTEX_WAKE, 1);
}

void ring_look(struct ring *ring)
{
    ring->writer_died = wire_holder_died(&ring->shared->writer);
    ring->head = ring->shared->head;
    if (ring->head - ring->tail > (uint64_t)ring->block_count * WIRE_BLOCK_BYTES ||
        ring->head < ring->tail || ring->head % WIRE_SLOT_BYTES) {
        ring->head -= ring->head % WIRE_SLOT_BYTES;
        ring->is_broken |= ring->head != ring->tail;
        ring->tail = ring->head;
    }
    ring->wake_at = ring->tail + (ring->head - ring->tail) / 2;
    if (ring->shared->tail != ring->tail || ring->head == ring->tail)
        free_room(ring);
}

size_t ring_peek(const struct ring *ring, const volatile struct wire_slot **ret)
{
    uint32_t block = ((volatile uint8_t *)ring->shared->block_order)[wire_order_index(ring->tail)];
    uint64_t offset = ring->tail % WIRE_BLOCK_BYTES;
    *ret = (struct wire_slot *)(wire_block(ring->shared, block % ring->block_count) + offset);
    uint64_t size = ring->is_broken ? 0 : ring->head - ring->tail;
    return (size < WIRE_BLOCK_BYTES - offset ? size : WIRE_BLOCK_BYTES - offset) / WIRE_SLOT_BYTES;
}

void ring_skip(struct ring *ring, size_t slot_count)
{
    ring->tail += slot_count * WIRE_SLOT_BYTES;
    if (slot_count && (ring->tail % WIRE_BLOCK_BYTES == 0 || ring->tail == ring->head))
        free_room(ring);
}

// There is no telling where the next event starts, short of the next block.
static enum ring_result skip_corrupt(struct ring *ring, size_t slot_count, uint64_t max_ticks)
{
    ring->corrupt_slots += slot_count ? slot_count : 1;
    ring->is_broken = ring->has_parts = false;
    ring->epoch = (uint32_t)(max_ticks >> 32);
    ring_skip(ring, slot_count);
    return RING_CORRUPT;
}

static size_t slots_of(struct wire_slot slot)
{
    switch (wire_kind(slot)) {
    case WIRE_ENTER:
    case WIRE_EXIT:
    case WIRE_NAMED:
        return 1;
    case WIRE_ENTER_INSIDE:
    case WIRE_EXIT_INSIDE:
        return 2;
    case WIRE_RECORD:
        if (wire_payload_bytes(slot) <= WIRE_MAX_PAYLOAD_BYTES)
            return wire_record_slots(wire_payload_bytes(slot));
        return SIZE_MAX;
    default:
        return SIZE_MAX;
    }
}

// Returns whether the record is an event, and not a matter of the ring's own.
static bool take_record(struct ring *ring, const volatile struct wire_slot *slots,
                        struct ring_event *event)
{
    enum wire_record_type type = wire_type(event->slot);
    if (type == WIRE_EPOCH)
        ring->epoch = (uint32_t)wire_address(event->slot);
    if (type == WIRE_PAD || type == WIRE_EPOCH)
        return false;
    // A stall can come between two parts. A gap means that the rest of them were dropped.
    if (type == WIRE_STALL)
        return true;
    if (!ring->has_parts || type == WIRE_GAP)
        ring->payload.count = 0;
    put_bytes(&ring->payload, (const void *)(slots + 1), wire_payload_bytes(event->slot));
    ring->has_parts = type == WIRE_PART;
    event->payload = cursor_over(ring->payload.items, ring->payload.count);
    return !ring->has_parts;
}

enum ring_result ring_read(struct ring *ring, uint64_t max_ticks, struct ring_event *ret)
{
    if (ring->is_broken)
        return skip_corrupt(ring, 0, max_ticks);
    const volatile struct wire_slot *slots;
    for (size_t available; (available = ring_peek(ring, &slots));) {
        *ret = (struct ring_event){ .slot = slots[0], .payload = cursor_over(NULL, 0) };
        size_t count = slots_of(ret->slot);
        if (count > available || (ring->has_parts && ring->payload.count > MAX_RECORD_BYTES))
            return skip_corrupt(ring, available, max_ticks);
        bool is_record = wire_kind(ret->slot) == WIRE_RECORD;
        bool is_event = !is_record || take_record(ring, slots, ret);
        if (!is_record && count == 2)
            ret->second = slots[1];
        ret->ticks = (uint64_t)ring->epoch << 32 | wire_low_ticks(ret->slot);
        if (is_event && ret->ticks > max_ticks)
            return skip_corrupt(ring, available, max_ticks);
        ring_skip(ring, is_record && wire_type(ret->slot) == WIRE_PAD ? available : count);
        if (is_event)
            return RING_EVENT;
    }
    return RING_EMPTY;
}
