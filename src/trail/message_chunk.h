// CHUNK_MESSAGES: what calls sent, received and took part in. Programs repeat themselves, so each
// message names one of 256 recent ones, and only the fields that differ from it are stored.
#pragma once

#include "base/bytes.h"
#include "trail/format.h"

enum stored_message_kind {
    STORED_SEND,
    STORED_RECEIVE,
    STORED_COLLECTIVE,
    STORED_COLLECTIVE_OF_ALL,
    STORED_AWAITED = 4, // added to any of those: its call never returned
};

enum {
    MESSAGE_SHAPES, // the columns
    MESSAGE_TIMES,
    MESSAGE_CHANGES
};

enum {
    MESSAGE_FIELD_COUNT = 9,
    MESSAGE_SEQUENCE_FIELD = 8,
    MESSAGE_RECENT_COUNT = 256,
};

// See timeline_message in timeline/timeline.h.
struct stored_message {
    union {
        struct {
            uint64_t kind, thread, name, communicator, member_count;
            uint64_t peer_plus_1, tag_plus_1; // 0 for none, or any
            uint64_t size_bytes, sequence;
        };
        uint64_t fields[MESSAGE_FIELD_COUNT];
    };
    uint64_t start_ticks, wait_start_ticks, end_ticks; // in this order
};

// What the next message is told from. All zeros at the start of a chunk.
struct message_history {
    uint64_t recent[MESSAGE_RECENT_COUNT][MESSAGE_FIELD_COUNT];
    uint64_t end_ticks;
};

// All zeros is an empty one.
struct message_chunk {
    byte_buffer columns[CHUNK_MAX_COLUMNS];
    struct chunk_header header; // its kind, time range and number of messages
    struct message_history history;
};

// A chunk's messages come in the order of their ends.
void message_chunk_put(struct message_chunk *chunk, const struct stored_message *message);

// As varint_write(), for times that fall on either side of one byte's worth, where a branch would
// often be mispredicted. It may write one byte past its end.
static inline uint8_t *varint_write_short(uint8_t *at, uint64_t value)
{
    if (__builtin_expect(value >= 1 << 14, 0))
        return varint_write(at, value);
    unsigned is_long = value > 127;
    uint16_t bytes = (uint16_t)(value + (value & ~127ULL) + (is_long << 7));
    memcpy(at, &bytes, sizeof(bytes));
    return at + 1 + is_long;
}

// The same as message_chunk_put(), for up to `count` messages in a row, from a local variable that
// stays in registers.
struct message_batch {
    struct message_chunk *chunk;
    uint8_t *shapes, *times;
};

static inline struct message_batch message_batch_begin(struct message_chunk *chunk, size_t count)
{
    byte_buffer *shapes = &chunk->columns[MESSAGE_SHAPES];
    byte_buffer *times = &chunk->columns[MESSAGE_TIMES];
    vector_reserve(shapes, count * 3);
    vector_reserve(times, count * 3 * VARINT_MAX_BYTES);
    chunk->header.kind = CHUNK_MESSAGES;
    if (!chunk->header.slice_count)
        chunk->header.begin_ticks = UINT64_MAX;
    return (struct message_batch){ chunk, shapes->items + shapes->count,
                                   times->items + times->count };
}

unsigned message_chunk_put_changes(struct message_chunk *chunk, uint64_t *recent,
                                   const uint64_t *fields);

static inline __attribute__((always_inline)) void
message_batch_put(struct message_batch *batch, const struct stored_message *message)
{
    struct message_chunk *chunk = batch->chunk;
    // Any place reads back the same. This one keeps the messages of one pair and tag together.
    uint64_t key = message->communicator + (message->peer_plus_1 << 8) +
                   (message->tag_plus_1 << 32) + (message->name << 20) + (message->kind << 4);
    uint8_t place = (uint8_t)(key * 0x9e3779b97f4a7c15 >> 56);
    uint64_t *recent = chunk->history.recent[place];
    uint64_t differences = 0;
#pragma GCC unroll 9
    for (int i = 0; i < MESSAGE_FIELD_COUNT; i++)
        differences |= recent[i] ^ message->fields[i];
    unsigned changed = 0;
    if (differences) {
        struct stored_message copy = *message;
        changed = message_chunk_put_changes(chunk, recent, copy.fields);
    }
    recent[MESSAGE_SEQUENCE_FIELD]++;

    uint64_t step = message->end_ticks - chunk->history.end_ticks;
    chunk->history.end_ticks = message->end_ticks;
    chunk->header.slice_count++;
    if (message->start_ticks < chunk->header.begin_ticks)
        chunk->header.begin_ticks = message->start_ticks;
    *batch->shapes++ = place;
    batch->shapes = varint_write(batch->shapes, changed);
    batch->times = varint_write_short(batch->times, step);
    batch->times = varint_write_short(batch->times, message->end_ticks - message->wait_start_ticks);
    batch->times =
        varint_write_short(batch->times, message->wait_start_ticks - message->start_ticks);
}

static inline void message_batch_end(const struct message_batch *batch)
{
    byte_buffer *columns = batch->chunk->columns;
    columns[MESSAGE_SHAPES].count = (size_t)(batch->shapes - columns[MESSAGE_SHAPES].items);
    columns[MESSAGE_TIMES].count = (size_t)(batch->times - columns[MESSAGE_TIMES].items);
    batch->chunk->header.end_ticks = batch->chunk->history.end_ticks;
}

static inline size_t message_chunk_bytes(const struct message_chunk *chunk)
{
    return chunk->columns[0].count + chunk->columns[1].count + chunk->columns[2].count;
}

// Both leave it empty, and the first keeps its memory.
void message_chunk_reset(struct message_chunk *chunk);
void message_chunk_deinit(struct message_chunk *chunk);

// False at the end, or once a column has failed.
bool message_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS],
                       struct message_history *history, struct stored_message *ret);
