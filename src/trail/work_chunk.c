#include "trail/work_chunk.h"

void work_chunk_put(struct work_chunk *chunk, const struct stored_work *work, struct cursor args)
{
    const struct stored_work *previous = &chunk->previous;
    byte_buffer *fields = &chunk->columns[0];
    put_varint(fields, work->flags);
    put_varint(fields, work->name);
    put_varint(fields, work->thread);
    put_varint(fields, work->device);
    put_varint(fields, work->stream);
    put_delta(fields, work->link, previous->link);
    put_varint(fields, work->size_bytes);
    put_delta(fields, work->latest_ticks, previous->latest_ticks);
    byte_buffer *times = &chunk->columns[1];
    put_delta(times, work->earliest_ticks, previous->earliest_ticks);
    put_delta(times, work->start_ticks, previous->end_ticks);
    put_delta(times, work->end_ticks, work->start_ticks);
    put_bytes(&chunk->columns[2], args.at, cursor_left(&args));
    chunk->previous = *work;

    bool is_span = work->flags & WORK_IS_SPAN;
    uint64_t begin = is_span ? work->start_ticks : work->earliest_ticks;
    uint64_t end = is_span ? work->end_ticks : work->latest_ticks;
    struct chunk_header *header = &chunk->header;
    if (!header->slice_count++ || begin < header->begin_ticks)
        header->begin_ticks = begin;
    if (end > header->end_ticks)
        header->end_ticks = end;
}

size_t work_chunk_bytes(const struct work_chunk *chunk)
{
    return chunk->columns[0].count + chunk->columns[1].count + chunk->columns[2].count;
}

void work_chunk_deinit(struct work_chunk *chunk)
{
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        vector_deinit(&chunk->columns[i]);
    *chunk = (struct work_chunk){ 0 };
}

bool work_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS], struct stored_work *work)
{
    struct cursor *fields = &columns[0];
    if (!cursor_left(fields))
        return false;
    work->flags = get_u32(fields);
    work->name = get_u32(fields);
    work->thread = get_u32(fields);
    work->device = get_u32(fields);
    work->stream = get_u32(fields);
    work->link = get_delta(fields, work->link);
    work->size_bytes = get_varint(fields);
    work->latest_ticks = get_delta(fields, work->latest_ticks);
    struct cursor *times = &columns[1];
    work->earliest_ticks = get_delta(times, work->earliest_ticks);
    work->start_ticks = get_delta(times, work->end_ticks);
    work->end_ticks = get_delta(times, work->start_ticks);
    return !fields->failed && !times->failed;
}
