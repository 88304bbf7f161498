// Packs chunks and appends them to a file. Not thread-safe.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "trail/format.h"

struct chunk_packer {
    struct ZSTD_CCtx_s *zstd;
    byte_buffer payload;
};

// Compresses the columns into packer->payload, and sets the header's payload fields.
void chunk_pack(struct chunk_packer *packer, const byte_buffer *columns, size_t column_count,
                struct chunk_header *header);
void chunk_packer_deinit(struct chunk_packer *packer);

struct trail_writer {
    int fd;           // the caller's
    const char *path; // for messages; the caller's
    uint64_t size_bytes;
    uint16_t chunk_count;
};

struct error *trail_writer_begin(struct trail_writer *writer, int fd, const char *path);

// One write, so that a reader or a crash finds at most the last chunk incomplete.
struct error *trail_writer_append(struct trail_writer *writer, struct chunk_header header,
                                  const void *payload);
