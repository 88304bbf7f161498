#include "trail/writer.h"

#include <errno.h>
#include <libdeflate.h>
#include <sys/uio.h>
#include <zstd.h>

void chunk_pack(struct chunk_packer *packer, const byte_buffer *columns, size_t column_count,
                struct chunk_header *header)
{
    if (!packer->zstd)
        packer->zstd = ZSTD_createCCtx();
    byte_buffer *payload = &packer->payload;
    payload->count = 0;
    for (size_t i = 0; i < column_count; i++) {
        size_t room = ZSTD_compressBound(columns[i].count);
        vector_reserve(payload, room);
        size_t size = packer->zstd
                          ? ZSTD_compressCCtx(packer->zstd, payload->items + payload->count, room,
                                              columns[i].items, columns[i].count, 1)
                          : 0;
        // With this much room, only allocation can fail.
        if (!size || ZSTD_isError(size))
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
