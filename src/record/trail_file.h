// One trail being written: its catalog, its size limit and its ending. After a failure, or once it
// is full, it takes nothing more.
#pragma once

#include "base/new_file.h"
#include "record/host_clock.h"
#include "trail/catalog.h"
#include "trail/writer.h"

struct trail_file {
    struct error *error;
    bool is_full;
    // The caller's. Clock pairs must advance through a file, so catalog chunks that precede older
    // chunks take this one, unless it is zero.
    struct moment old_clock;

    struct new_file file;
    struct trail_writer writer;
    struct chunk_packer packer;
    uint64_t max_bytes, flushed_ticks, flushed_bytes;
    // Each catalog chunk repeats the entries of the one before, so that damage to one loses none.
    byte_buffer entries;
    size_t repeated_bytes;
};

// A `max_bytes` of 0 is no limit. A trail at the path stays until trail_file_keep(). Another kind
// of file, or a trail that is being written, is refused.
void trail_file_open(struct trail_file *trail, const char *path, uint64_t max_bytes);
void trail_file_keep(struct trail_file *trail);
void trail_file_close(struct trail_file *trail);

static inline bool trail_file_has_stopped(const struct trail_file *trail)
{
    return trail->error || trail->is_full;
}

// The output of put_entry(), which is written before the next chunk.
void trail_file_entries(struct trail_file *trail, const byte_buffer *entries);

// A packed chunk. False if it was not kept.
bool trail_file_chunk(struct trail_file *trail, struct chunk_header header, const void *payload);

// Writes a catalog chunk. Every event before this time has been written.
void trail_file_flushed(struct trail_file *trail, uint64_t ticks);

// `wait_status` is -1 if the command still runs.
void trail_file_finish(struct trail_file *trail, enum trail_ending ending, int wait_status);
