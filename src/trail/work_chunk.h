// CHUNK_WORK and CHUNK_PENDING: device work and spans, which are known only once they have ended.
// Each piece of work carries its bounds, so that the chunk can be repaired alone.
#pragma once

#include "trail/args.h"
#include "trail/format.h"

enum work_flags {
    WORK_IS_SPAN = 1, // has no device, stream, link, size or bounds
    WORK_UNFINISHED = 2,
    WORK_HAS_THREAD = 4,
};

struct stored_work {
    uint32_t flags, name, thread, device, stream;
    uint64_t link, size_bytes;
    uint64_t earliest_ticks, latest_ticks; // on the host's clock
    uint64_t start_ticks, end_ticks;       // on the device's, exactly as given; 0 is unknown
};

// All zeros is an empty one.
struct work_chunk {
    byte_buffer columns[CHUNK_MAX_COLUMNS];
    struct chunk_header header; // its time range and count
    struct stored_work previous;
};

// `args` is the output of put_args().
void work_chunk_put(struct work_chunk *chunk, const struct stored_work *work, struct cursor args);
size_t work_chunk_bytes(const struct work_chunk *chunk);
void work_chunk_deinit(struct work_chunk *chunk);

// `work` holds the previous piece, or zeros at first. Its arguments come next in the last column.
// False at the end, or once a column has failed.
bool work_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS], struct stored_work *work);
