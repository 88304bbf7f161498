#include "trail/message_chunk.h"

unsigned message_chunk_put_changes(struct message_chunk *chunk, uint64_t *recent,
                                   const uint64_t *fields)
{
    unsigned changed = 0;
    for (int i = 0; i < MESSAGE_FIELD_COUNT; i++) {
        if (fields[i] == recent[i])
            continue;
        changed |= 1U << i;
        put_delta(&chunk->columns[MESSAGE_CHANGES], fields[i], recent[i]);
        recent[i] = fields[i];
    }
    return changed;
}

void message_chunk_put(struct message_chunk *chunk, const struct stored_message *message)
{
    struct message_batch batch = message_batch_begin(chunk, 1);
    message_batch_put(&batch, message);
    message_batch_end(&batch);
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
    if (!cursor_left(&columns[MESSAGE_SHAPES]))
        return false;
    uint64_t *recent = history->recent[*columns[MESSAGE_SHAPES].at++];
    unsigned changed = get_below(&columns[MESSAGE_SHAPES], 1U << MESSAGE_FIELD_COUNT);
    for (; changed; changed &= changed - 1) {
        uint64_t *field = &recent[__builtin_ctz(changed)];
        *field = get_delta(&columns[MESSAGE_CHANGES], *field);
    }
    memcpy(ret->fields, recent, sizeof(ret->fields));
    recent[MESSAGE_SEQUENCE_FIELD]++;

    ret->end_ticks = history->end_ticks += get_varint(&columns[MESSAGE_TIMES]);
    ret->wait_start_ticks = ret->end_ticks - get_varint(&columns[MESSAGE_TIMES]);
    ret->start_ticks = ret->wait_start_ticks - get_varint(&columns[MESSAGE_TIMES]);
    uint64_t narrow = ret->thread | ret->member_count | ret->peer_plus_1 | ret->tag_plus_1;
    if (ret->wait_start_ticks > ret->end_ticks || ret->start_ticks > ret->wait_start_ticks ||
        ret->kind >= 2 * STORED_AWAITED || narrow > UINT32_MAX)
        cursor_fail(&columns[MESSAGE_SHAPES]);
    return !columns[MESSAGE_SHAPES].failed && !columns[MESSAGE_TIMES].failed &&
           !columns[MESSAGE_CHANGES].failed;
}
