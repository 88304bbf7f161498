#include "trail/message_chunk.h"

enum {
    SHAPES,
    TIMES,
    CHANGES
};

enum {
    SEQUENCE_FIELD = MESSAGE_FIELD_COUNT - 1,
    MAX_SHAPE_BYTES = 3,
    MAX_TIME_BYTES = 3 * VARINT_MAX_BYTES,
};

// Any choice reads back the same. This one keeps the messages of one pair and tag together.
static uint8_t place_of(const struct stored_message *message)
{
    uint64_t key = message->communicator + (message->peer_plus_1 << 8) +
                   (message->tag_plus_1 << 32) + (message->name << 20) + (message->kind << 4);
    return (uint8_t)(key * 0x9e3779b97f4a7c15 >> 56);
}

static __attribute__((noinline)) unsigned put_changes(byte_buffer *column, uint64_t *recent,
                                                      const uint64_t *fields)
{
    unsigned changed = 0;
    for (int i = 0; i < MESSAGE_FIELD_COUNT; i++) {
        if (fields[i] == recent[i])
            continue;
        changed |= 1U << i;
        put_delta(column, fields[i], recent[i]);
        recent[i] = fields[i];
    }
    return changed;
}

void message_chunk_put(struct message_chunk *chunk, const struct stored_message *message)
{
    struct chunk_header *header = &chunk->header;
    header->kind = CHUNK_MESSAGES;
    if (!header->slice_count++ || message->start_ticks < header->begin_ticks)
        header->begin_ticks = message->start_ticks;
    if (message->end_ticks > header->end_ticks)
        header->end_ticks = message->end_ticks;

    uint8_t place = place_of(message);
    uint64_t *recent = chunk->history.recent[place];
    uint64_t differences = 0;
#pragma GCC unroll 9
    for (int i = 0; i < MESSAGE_FIELD_COUNT; i++)
        differences |= recent[i] ^ message->fields[i];
    unsigned changed =
        differences ? put_changes(&chunk->columns[CHANGES], recent, message->fields) : 0;
    recent[SEQUENCE_FIELD]++;

    byte_buffer *shapes = &chunk->columns[SHAPES];
    vector_reserve(shapes, MAX_SHAPE_BYTES);
    uint8_t *at = shapes->items + shapes->count;
    *at++ = place;
    shapes->count = (size_t)(varint_write(at, changed) - shapes->items);

    byte_buffer *times = &chunk->columns[TIMES];
    vector_reserve(times, MAX_TIME_BYTES);
    at = varint_write(times->items + times->count, message->end_ticks - chunk->history.end_ticks);
    at = varint_write(at, message->end_ticks - message->wait_start_ticks);
    at = varint_write(at, message->wait_start_ticks - message->start_ticks);
    times->count = (size_t)(at - times->items);
    chunk->history.end_ticks = message->end_ticks;
}

void message_chunk_reset(struct message_chunk *chunk)
{
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        chunk->columns[i].count = 0;
    if (chunk->header.slice_count)
        memset(&chunk->history, 0, sizeof(chunk->history));
    chunk->header = (struct chunk_header){ 0 };
}

void message_chunk_deinit(struct message_chunk *chunk)
{
    message_chunk_reset(chunk);
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        vector_deinit(&chunk->columns[i]);
}

bool message_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS],
                       struct message_history *history, struct stored_message *ret)
{
    if (!cursor_left(&columns[SHAPES]))
        return false;
    uint64_t *recent = history->recent[*columns[SHAPES].at++];
    unsigned changed = get_below(&columns[SHAPES], 1U << MESSAGE_FIELD_COUNT);
    for (; changed; changed &= changed - 1) {
        uint64_t *field = &recent[__builtin_ctz(changed)];
        *field = get_delta(&columns[CHANGES], *field);
    }
    memcpy(ret->fields, recent, sizeof(ret->fields));
    recent[SEQUENCE_FIELD]++;

    ret->end_ticks = history->end_ticks += get_varint(&columns[TIMES]);
    ret->wait_start_ticks = ret->end_ticks - get_varint(&columns[TIMES]);
    ret->start_ticks = ret->wait_start_ticks - get_varint(&columns[TIMES]);
    uint64_t narrow = ret->thread | ret->member_count | ret->peer_plus_1 | ret->tag_plus_1;
    if (ret->wait_start_ticks > ret->end_ticks || ret->start_ticks > ret->wait_start_ticks ||
        ret->kind >= 2 * STORED_AWAITED || narrow > UINT32_MAX)
        cursor_fail(&columns[SHAPES]);
    return !columns[SHAPES].failed && !columns[TIMES].failed && !columns[CHANGES].failed;
}
