#include "trail/sample_chunk.h"

enum {
    FIELDS,
    TIMES,
    FRAMES
};

static bool is_same_frame(const struct sample_frame *a, const struct sample_frame *b)
{
    return a->name == b->name && a->file == b->file && a->line == b->line &&
           a->is_inlined == b->is_inlined;
}

static void put_stack(struct sample_chunk *chunk, const struct sample_frame *frames, size_t depth)
{
    sample_stack *last = &chunk->last_stack;
    size_t shared = 0;
    while (shared < depth && shared < last->count &&
           is_same_frame(&frames[shared], &last->items[shared]))
        shared++;
    byte_buffer *column = &chunk->columns[FRAMES];
    put_varint(column, shared);
    put_varint(column, depth - shared);
    last->count = shared;
    for (const struct sample_frame *frame = frames + shared; frame < frames + depth; frame++) {
        put_varint(column, frame->name);
        put_varint(column, frame->file);
        put_varint(column, (uint64_t)frame->line << 1 | frame->is_inlined);
        *vector_push(last) = *frame;
    }
}

void sample_chunk_put(struct sample_chunk *chunk, const struct stored_sample *sample,
                      const struct sample_frame *frames, size_t depth)
{
    byte_buffer *fields = &chunk->columns[FIELDS];
    put_varint(fields, sample->kind);
    put_varint(fields, sample->flags);
    put_varint(fields, sample->thread);
    put_varint(fields, sample->count);
    put_varint(fields, sample->running_ns);
    put_varint(fields, sample->queued_ns);
    put_varint(fields, sample->object);
    put_delta(&chunk->columns[TIMES], sample->start_ticks, chunk->last_ticks);
    put_varint(&chunk->columns[TIMES], sample->end_ticks - sample->start_ticks);
    chunk->last_ticks = sample->end_ticks;
    if (sample->kind != SAMPLE_THREAD_TIME)
        put_stack(chunk, frames, depth);

    struct chunk_header *header = &chunk->header;
    if (!header->slice_count++ || sample->start_ticks < header->begin_ticks)
        header->begin_ticks = sample->start_ticks;
    if (sample->end_ticks > header->end_ticks)
        header->end_ticks = sample->end_ticks;
}

size_t sample_chunk_bytes(const struct sample_chunk *chunk)
{
    return chunk->columns[FIELDS].count + chunk->columns[TIMES].count +
           chunk->columns[FRAMES].count;
}

void sample_chunk_deinit(struct sample_chunk *chunk)
{
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        vector_deinit(&chunk->columns[i]);
    vector_deinit(&chunk->last_stack);
    *chunk = (struct sample_chunk){ 0 };
}

static size_t get_stack(struct cursor *column, sample_stack *stack)
{
    size_t shared = stack->count = get_below(column, stack->count + 1);
    size_t depth = shared + get_below(column, SAMPLE_MAX_DEPTH - shared + 1);
    while (stack->count < depth && !column->failed) {
        struct sample_frame frame = { .name = get_u32(column) };
        frame.file = get_u32(column);
        uint64_t line = get_varint(column);
        frame.line = (uint32_t)(line >> 1);
        frame.is_inlined = line & 1;
        *vector_push(stack) = frame;
    }
    return shared;
}

bool sample_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS], struct stored_sample *sample,
                      sample_stack *stack, size_t *ret_shared)
{
    struct cursor *fields = &columns[FIELDS];
    if (!cursor_left(fields))
        return false;
    sample->kind = get_below(fields, SAMPLE_KIND_COUNT);
    sample->flags = get_u32(fields);
    sample->thread = get_u32(fields);
    sample->count = get_varint(fields);
    sample->running_ns = get_varint(fields);
    sample->queued_ns = get_varint(fields);
    sample->object = get_varint(fields);
    sample->start_ticks = get_delta(&columns[TIMES], sample->end_ticks);
    sample->end_ticks = sample->start_ticks + get_varint(&columns[TIMES]);
    if (sample->end_ticks < sample->start_ticks)
        cursor_fail(&columns[TIMES]);
    *ret_shared =
        sample->kind == SAMPLE_THREAD_TIME ? stack->count : get_stack(&columns[FRAMES], stack);
    return !fields->failed && !columns[TIMES].failed && !columns[FRAMES].failed;
}
