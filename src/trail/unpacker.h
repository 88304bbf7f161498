// Reads, checks and decompresses one chunk at a time, on the caller's thread or on one of its own.
#pragma once

#include "trail/reader.h"

#include <pthread.h>

// All zeros is an idle one. It must not move while it is busy.
struct unpacker {
    struct chunk chunk;
    bool is_sound;
    struct cursor columns[CHUNK_MAX_COLUMNS];

    int fd;
    struct ZSTD_DCtx_s *zstd;
    byte_buffer packed, unpacked;
    pthread_t thread;
    bool is_busy;
};

void unpacker_run(struct unpacker *unpacker, int fd, const struct chunk *chunk);

// The results may be read once unpacker_wait() has returned true.
void unpacker_start(struct unpacker *unpacker, int fd, const struct chunk *chunk);
bool unpacker_wait(struct unpacker *unpacker);

void unpacker_deinit(struct unpacker *unpacker);
