#include "plugins/patch/rings.h"

#include "plugins/patch/encoder.h"

enum {
    // Only what is in one batch can be sorted.
    BATCH_BITS = 18,
    BATCH_WORDS = 1 << BATCH_BITS,
    MAX_BATCH_EVENTS = BATCH_WORDS / STREAM_HEADER_WORDS,
    DIGIT_BITS = 12,
};

struct rings {
    struct pinned_rings *pinned;
    bool keeps_block_order, is_closed;
    uint64_t tails[STREAM_RINGS];
    size_t word_count, event_count;
    unsigned long long batch[BATCH_WORDS];
    // What to sort each event by, above its place in the batch.
    uint64_t keys[MAX_BATCH_EVENTS], spare_keys[MAX_BATCH_EVENTS];
};

struct rings *rings_create(struct pinned_rings *pinned, bool keeps_block_order)
{
    struct rings *rings = calloc(1, sizeof(*rings));
    if (rings) {
        rings->pinned = pinned;
        rings->keeps_block_order = keeps_block_order;
    }
    return rings;
}

// False if any has yet to arrive.
static inline bool copy_words(const unsigned long long *ring, uint64_t position, size_t count,
                              unsigned long long *target)
{
    uint64_t arrived = STREAM_LAP_BIT;
    for (size_t i = 0; i < count; i++, position++) {
        target[i] = __atomic_load_n(&ring[position % STREAM_RING_WORDS], __ATOMIC_RELAXED);
        arrived &= target[i] ^ (position / STREAM_RING_WORDS << 63);
    }
    return arrived;
}

static uint64_t sort_key(const struct rings *rings, const union stream_header *event)
{
    uint64_t block = (uint64_t)event->slot << 26 | (event->block & ((1 << 26) - 1));
    return (block << 5 | (rings->keeps_block_order ? 0 : event->warp)) << BATCH_BITS;
}

// The batch has room for a lap and an event. The device cannot go further until the tail moves.
static void gather(struct rings *rings, size_t index)
{
    const unsigned long long *ring = rings->pinned->words[index];
    uint64_t tail = rings->tails[index];
    for (;;) {
        unsigned long long *words = &rings->batch[rings->word_count];
        const union stream_header *event = (const union stream_header *)words;
        __builtin_prefetch(&ring[(tail + 128) % STREAM_RING_WORDS]);
        if (tail - rings->tails[index] >= STREAM_RING_WORDS ||
            !copy_words(ring, tail, STREAM_HEADER_WORDS, words))
            break;
        size_t count = stream_event_words(event);
        if (!count) {
            rings_close(rings);
            return;
        }
        if (!copy_words(ring, tail + STREAM_HEADER_WORDS, count - STREAM_HEADER_WORDS,
                        words + STREAM_HEADER_WORDS))
            break;
        rings->keys[rings->event_count++] = sort_key(rings, event) | rings->word_count;
        rings->word_count += count;
        tail += count;
    }
    rings->tails[index] = tail;
    __atomic_store_n(&rings->pinned->tails[index].position, tail, __ATOMIC_RELEASE);
}

// A radix sort, which is stable, over the bits that differ. The result is `keys` or `spare`.
static const uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= keys[i] ^ keys[0];
    for (differing &= ~(uint64_t)(BATCH_WORDS - 1); differing;) {
        int shift = __builtin_ctzll(differing);
        uint64_t mask = (1 << DIGIT_BITS) - 1;
        uint32_t starts[(1 << DIGIT_BITS) + 1] = { 0 };
        for (size_t i = 0; i < count; i++)
            starts[(keys[i] >> shift & mask) + 1]++;
        for (size_t digit = 1; digit <= mask; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[keys[i] >> shift & mask]++] = keys[i];
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
        differing &= ~(mask << shift);
    }
    return keys;
}

bool rings_read(struct rings *rings, bool is_thorough,
                void (*visit)(void *context, const union stream_header *event), void *context)
{
    bool had_events = false;
    for (size_t next = 0; next < STREAM_RINGS && !rings->is_closed;) {
        rings->word_count = rings->event_count = 0;
        for (; next < STREAM_RINGS && rings->word_count <= BATCH_WORDS - 2 * STREAM_RING_WORDS &&
               !rings->is_closed;
             next++) {
            unsigned long long word;
            if (is_thorough || copy_words(rings->pinned->words[next],
                                          rings->tails[next] + STREAM_RING_WORDS / 4, 1, &word))
                gather(rings, next);
        }
        const uint64_t *keys = sort_keys(rings->keys, rings->spare_keys, rings->event_count);
        for (size_t i = 0; i < rings->event_count; i++)
            visit(context, (const union stream_header *)&rings->batch[keys[i] % BATCH_WORDS]);
        had_events |= rings->event_count > 0;
    }
    return had_events;
}

void rings_close(struct rings *rings)
{
    rings->is_closed = true;
    for (size_t i = 0; i < STREAM_RINGS; i++)
        __atomic_store_n(&rings->pinned->tails[i].position, STREAM_CLOSED, __ATOMIC_RELEASE);
}

bool rings_are_closed(const struct rings *rings)
{
    return rings->is_closed;
}
