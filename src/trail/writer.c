#include "trail/writer.h"

#include "trail/thread_chunk.h"

#include <errno.h>
#include <libdeflate.h>
#include <sys/uio.h>
#define ZSTD_STATIC_LINKING_ONLY // for the name of one parameter
#include <zstd.h>

// The times of calls are noise. Looking for repeats in them takes most of the time and saves almost
// nothing, so they are only entropy coded.
static void tune_for_column(ZSTD_CCtx *zstd, bool is_noise)
{
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, is_noise ? ZSTD_minCLevel() : 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, 1); // on, even at such a level
}

void chunk_pack(struct chunk_packer *packer, const byte_buffer *columns, size_t column_count,
                struct chunk_header *header)
{
    if (!packer->zstd && !(packer->zstd = ZSTD_createCCtx()))
        out_of_memory();
    byte_buffer *payload = &packer->payload;
    payload->count = 0;
    bool has_times = header->kind == CHUNK_THREAD || header->kind == CHUNK_MESSAGES;
    for (size_t i = 0; i < column_count; i++) {
        size_t room = ZSTD_compressBound(columns[i].count);
        vector_reserve(payload, room);
        tune_for_column(packer->zstd, has_times && i == COLUMN_TIMES);
        size_t size = ZSTD_compress2(packer->zstd, payload->items + payload->count, room,
                                     columns[i].items, columns[i].count);
        if (ZSTD_isError(size)) // with this much room, only allocation can fail
            out_of_memory();
        payload->count += size;
    }
    header->payload_bytes = (uint32_t)payload->count;
    header->payload_crc = libdeflate_crc32(0, payload->items, payload->count);
}

void chunk_packer_deinit(struct chunk_packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    vector_deinit(&packer->payload);
}

static struct error *write_all(struct trail_writer *writer, struct iovec *parts, int count)
{
    while (count) {
        ssize_t size = writev(writer->fd, parts, count);
        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return error_from_errno(errno, "cannot write %s", writer->path);
        writer->size_bytes += (size_t)size;
        for (; count && (size_t)size >= parts->iov_len; parts++, count--)
            size -= (ssize_t)parts->iov_len;
        if (count)
            *parts =
                (struct iovec){ (char *)parts->iov_base + size, parts->iov_len - (size_t)size };
    }
    return NULL;
}

struct error *trail_writer_begin(struct trail_writer *writer, int fd, const char *path)
{
    *writer = (struct trail_writer){ .fd = fd, .path = path };
    struct trail_header header = { .version = TRAIL_VERSION };
    memcpy(header.magic, TRAIL_MAGIC, sizeof(header.magic));
    return write_all(writer, &(struct iovec){ &header, sizeof(header) }, 1);
}

struct error *trail_writer_append(struct trail_writer *writer, struct chunk_header header,
                                  const void *payload)
{
    header.sync = CHUNK_SYNC;
    header.number = writer->chunk_count++;
    header.header_crc = libdeflate_crc32(0, &header, offsetof(struct chunk_header, header_crc));
    struct iovec parts[] = { { &header, sizeof(header) },
                             { (void *)payload, header.payload_bytes } };
    return write_all(writer, parts, COUNT_OF(parts));
}
