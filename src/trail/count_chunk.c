#include "trail/count_chunk.h"

enum {
    STRETCHES,
    ARCS,
    CALLS
};

void count_chunk_put(struct count_chunk *chunk, const struct count_stretch *stretch,
                     const struct stored_count *arcs)
{
    struct chunk_header *header = &chunk->header;
    header->kind = CHUNK_COUNTS;
    if (!header->slice_count || stretch->start_ticks < header->begin_ticks)
        header->begin_ticks = stretch->start_ticks;
    if (stretch->end_ticks > header->end_ticks)
        header->end_ticks = stretch->end_ticks;
    header->slice_count += stretch->arc_count;

    put_varint(&chunk->columns[STRETCHES], stretch->thread);
    put_varint(&chunk->columns[STRETCHES], stretch->start_ticks);
    put_varint(&chunk->columns[STRETCHES], stretch->end_ticks - stretch->start_ticks);
    put_varint(&chunk->columns[STRETCHES], stretch->arc_count);
    for (const struct stored_count *arc = arcs; arc < arcs + stretch->arc_count; arc++) {
        put_varint(&chunk->columns[ARCS], (uint32_t)(arc->caller + 1));
        put_varint(&chunk->columns[ARCS], arc->callee);
        put_varint(&chunk->columns[CALLS], arc->calls);
    }
}

size_t count_chunk_bytes(const struct count_chunk *chunk)
{
    return chunk->columns[STRETCHES].count + chunk->columns[ARCS].count +
           chunk->columns[CALLS].count;
}

void count_chunk_deinit(struct count_chunk *chunk)
{
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        vector_deinit(&chunk->columns[i]);
    chunk->header = (struct chunk_header){ 0 };
}

bool count_chunk_get_stretch(struct cursor columns[static CHUNK_MAX_COLUMNS],
                             struct count_stretch *ret)
{
    struct cursor *column = &columns[STRETCHES];
    if (!cursor_left(column) || columns[ARCS].failed || columns[CALLS].failed)
        return false;
    ret->thread = get_u32(column);
    ret->start_ticks = get_varint(column);
    ret->end_ticks = ret->start_ticks + get_varint(column);
    ret->arc_count = get_u32(column);
    if (ret->end_ticks < ret->start_ticks)
        cursor_fail(column);
    return !column->failed;
}

bool count_chunk_get_arc(struct cursor columns[static CHUNK_MAX_COLUMNS], struct stored_count *ret)
{
    ret->caller = get_u32(&columns[ARCS]) - 1;
    ret->callee = get_u32(&columns[ARCS]);
    ret->calls = get_varint(&columns[CALLS]);
    return !columns[ARCS].failed && !columns[CALLS].failed;
}
