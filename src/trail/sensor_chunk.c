#include "trail/sensor_chunk.h"

enum {
    FIELDS,
    TIMES,
    VALUES
};

void sensor_chunk_put(struct sensor_chunk *chunk, const struct stored_reading *reading)
{
    byte_buffer *fields = &chunk->columns[FIELDS];
    put_varint(fields, reading->sensor);
    put_varint(fields, reading->flags);
    put_delta(fields, reading->owner, chunk->last.owner);
    put_text(fields, reading->label);
    put_delta(&chunk->columns[TIMES], reading->start_ticks, chunk->last.start_ticks);
    put_delta(&chunk->columns[TIMES], reading->end_ticks, chunk->last.end_ticks);
    put_varint(&chunk->columns[VALUES], reading->value);
    put_varint(&chunk->columns[VALUES], reading->above);
    chunk->last = *reading;

    struct chunk_header *header = &chunk->header;
    header->kind = CHUNK_SENSORS;
    if (!header->slice_count++ || reading->start_ticks < header->begin_ticks)
        header->begin_ticks = reading->start_ticks;
    if (reading->end_ticks > header->end_ticks)
        header->end_ticks = reading->end_ticks;
}

size_t sensor_chunk_bytes(const struct sensor_chunk *chunk)
{
    return chunk->columns[FIELDS].count + chunk->columns[TIMES].count +
           chunk->columns[VALUES].count;
}

void sensor_chunk_deinit(struct sensor_chunk *chunk)
{
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        vector_deinit(&chunk->columns[i]);
    *chunk = (struct sensor_chunk){ 0 };
}

bool sensor_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS],
                      struct stored_reading *reading)
{
    struct cursor *fields = &columns[FIELDS];
    if (!cursor_left(fields))
        return false;
    reading->sensor = get_u32(fields);
    reading->flags = get_u32(fields);
    reading->owner = (uint32_t)get_delta(fields, reading->owner);
    reading->label = get_text(fields);
    reading->start_ticks = get_delta(&columns[TIMES], reading->start_ticks);
    reading->end_ticks = get_delta(&columns[TIMES], reading->end_ticks);
    reading->value = get_varint(&columns[VALUES]);
    reading->above = get_varint(&columns[VALUES]);
    if (reading->end_ticks < reading->start_ticks || reading->above > UINT64_MAX - reading->value)
        cursor_fail(&columns[VALUES]);
    return !fields->failed && !columns[TIMES].failed && !columns[VALUES].failed;
}
