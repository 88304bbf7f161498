// The records of `ticktrail inspect`, in chunks of the kinds CHUNK_INSPECTED and CHUNK_INSPECTION.
#pragma once

#include "base/bytes.h"
#include "inspection/records.h"
#include "trail/format.h"

struct stored_inspection {
    enum inspection_kind kind;
    uint32_t process, id;
    struct cursor payload;
};

// Start from its header's kind.
struct inspection_chunk {
    struct chunk_header header;
    byte_buffer columns[CHUNK_MAX_COLUMNS];
};

static inline void inspection_chunk_put(struct inspection_chunk *chunk,
                                        const struct stored_inspection *record)
{
    put_varint(&chunk->columns[0], record->kind);
    put_varint(&chunk->columns[0], record->process);
    put_varint(&chunk->columns[0], record->id);
    put_varint(&chunk->columns[0], cursor_left(&record->payload));
    put_bytes(&chunk->columns[1], record->payload.at, cursor_left(&record->payload));
    chunk->header.slice_count++;
}

static inline size_t inspection_chunk_bytes(const struct inspection_chunk *chunk)
{
    return chunk->columns[0].count + chunk->columns[1].count;
}

// False at the end, and after damage, which fails one of the first two columns.
static inline bool inspection_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS],
                                        struct stored_inspection *ret)
{
    if (!cursor_left(&columns[0]))
        return false;
    ret->kind = get_below(&columns[0], INSPECTION_KIND_LIMIT);
    ret->process = get_u32(&columns[0]);
    ret->id = get_u32(&columns[0]);
    ret->payload = get_part(&columns[1], get_varint(&columns[0]));
    return !columns[0].failed && !columns[1].failed;
}
