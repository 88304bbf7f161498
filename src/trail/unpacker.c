#include "trail/unpacker.h"

#include <libdeflate.h>
#include <unistd.h>
#include <zstd.h>

static bool unpack(struct unpacker *unpacker)
{
    const struct chunk *chunk = &unpacker->chunk;
    size_t size = chunk->header.payload_bytes;
    vector_reserve(&unpacker->packed, size + 1);
    const uint8_t *packed = unpacker->packed.items;
    off_t offset = (off_t)(chunk->offset + sizeof(chunk->header));
    if (pread(unpacker->fd, unpacker->packed.items, size, offset) != (ssize_t)size ||
        libdeflate_crc32(0, packed, size) != chunk->header.payload_crc)
        return false;
    if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
        out_of_memory();

    byte_buffer *unpacked = &unpacker->unpacked;
    size_t ends[CHUNK_MAX_COLUMNS];
    unpacked->count = 0;
    for (size_t i = 0; i < CHUNK_MAX_COLUMNS; i++) {
        size_t frame_size = size ? ZSTD_findFrameCompressedSize(packed, size) : 0;
        unsigned long long column_size = size ? ZSTD_getFrameContentSize(packed, size) : 0;
        if (ZSTD_isError(frame_size) || column_size > CHUNK_MAX_BYTES - unpacked->count)
            return false;
        vector_reserve(unpacked, column_size + 1);
        if (ZSTD_decompressDCtx(unpacker->zstd, unpacked->items + unpacked->count, column_size,
                                packed, frame_size) != column_size)
            return false;
        ends[i] = unpacked->count += column_size;
        packed += frame_size;
        size -= frame_size;
    }
    for (size_t i = 0, start = 0; i < CHUNK_MAX_COLUMNS; start = ends[i++])
        unpacker->columns[i] = cursor_over(unpacked->items + start, ends[i] - start);
    return true;
}

static void *work(void *context)
{
    struct unpacker *unpacker = context;
    unpacker->is_sound = unpack(unpacker);
    return NULL;
}

static void assign(struct unpacker *unpacker, int fd, const struct chunk *chunk)
{
    unpacker_wait(unpacker);
    unpacker->fd = fd;
    unpacker->chunk = *chunk;
}

void unpacker_run(struct unpacker *unpacker, int fd, const struct chunk *chunk)
{
    assign(unpacker, fd, chunk);
    work(unpacker);
}

void unpacker_start(struct unpacker *unpacker, int fd, const struct chunk *chunk)
{
    assign(unpacker, fd, chunk);
    unpacker->is_busy = pthread_create(&unpacker->thread, NULL, work, unpacker) == 0;
}

bool unpacker_wait(struct unpacker *unpacker)
{
    if (!unpacker->is_busy)
        return false;
    pthread_join(unpacker->thread, NULL);
    unpacker->is_busy = false;
    return true;
}

void unpacker_deinit(struct unpacker *unpacker)
{
    unpacker_wait(unpacker);
    ZSTD_freeDCtx(unpacker->zstd);
    vector_deinit(&unpacker->packed);
    vector_deinit(&unpacker->unpacked);
    *unpacker = (struct unpacker){ 0 };
}
