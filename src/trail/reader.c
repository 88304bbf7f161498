#include "trail/reader.h"

#include "trail/unpacker.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_AHEAD_BYTES = 32 << 10,
    READ_AHEAD_CHUNKS = 8, // to look through for a large one
};

struct trail_reader {
    int fd;           // -1 at rest, if there is a path
    const char *path; // to open it again, or NULL
    ino_t inode;
    bool was_lost;
    uint32_t version;
    uint64_t size_bytes;
    struct unpacker current, ahead;
};

static struct error *check_header(struct trail_reader *reader, const char *path)
{
    struct stat file;
    if (fstat(reader->fd, &file) < 0)
        return error_from_errno(errno, "cannot read %s", path);
    if (!S_ISREG(file.st_mode))
        return error_create("%s is not a trail: it is %s", path,
                            S_ISDIR(file.st_mode) ? "a directory"
                                                  : "a pipe or device. Save it to a file first");
    reader->size_bytes = (uint64_t)file.st_size;
    reader->inode = file.st_ino;

    struct trail_header header = { 0 };
    ssize_t size = pread(reader->fd, &header, sizeof(header), 0);
    if (size < 0)
        return error_from_errno(errno, "cannot read %s", path);
    if (size == 0)
        return error_create("%s is not a trail: it is empty", path);
    size_t magic_size = (size_t)size < sizeof(header.magic) ? (size_t)size : sizeof(header.magic);
    if (memcmp(header.magic, TRAIL_MAGIC, magic_size) != 0) {
        if (memmem(&header, sizeof(header), "TRAIL", 5))
            return error_create("%s is damaged, as by a copy in text mode. Copy it as binary",
                                path);
        return error_create("%s is not a trail. Make one with: ticktrail record -- COMMAND", path);
    }
    reader->version = header.version ? header.version : TRAIL_VERSION;
    if (reader->version > TRAIL_VERSION)
        return error_create("%s is from a newer ticktrail: its format is version %u, and this one "
                            "reads up to version %d. Upgrade ticktrail to read it",
                            path, header.version, TRAIL_VERSION);
    return NULL;
}

struct error *trail_reader_open(const char *path, struct trail_reader **ret)
{
    // Without O_NONBLOCK, opening a FIFO would hang before we could refuse it.
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_from_errno(errno, "cannot open %s", path);
    struct trail_reader *reader = xcalloc(1, sizeof(*reader));
    reader->fd = fd;
    struct error *error = check_header(reader, path);
    if (error) {
        trail_reader_close(reader);
        return error;
    }
    *ret = reader;
    return NULL;
}

void trail_reader_rest(struct trail_reader *reader)
{
    unpacker_deinit(&reader->current);
    unpacker_deinit(&reader->ahead);
    if (reader->path && reader->fd >= 0) {
        close(reader->fd);
        reader->fd = -1;
    }
}

void trail_reader_spare_descriptor(struct trail_reader *reader, const char *lasting_path)
{
    reader->path = lasting_path;
}

bool trail_reader_was_lost(const struct trail_reader *reader)
{
    return reader->was_lost;
}

static bool wake(struct trail_reader *reader)
{
    if (reader->fd < 0 && !reader->was_lost) {
        struct stat file;
        reader->fd = open(reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        reader->was_lost = fstat(reader->fd, &file) < 0 || file.st_ino != reader->inode;
    }
    return !reader->was_lost;
}

void trail_reader_close(struct trail_reader *reader)
{
    if (!reader)
        return;
    trail_reader_rest(reader);
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader);
}

uint64_t trail_reader_size(const struct trail_reader *reader)
{
    return reader->size_bytes;
}

uint32_t trail_reader_version(const struct trail_reader *reader)
{
    return reader->version;
}

static bool is_sound(const struct chunk_header *header)
{
    return header->sync == CHUNK_SYNC && header->payload_bytes <= CHUNK_MAX_BYTES &&
           header->header_crc ==
               libdeflate_crc32(0, header, offsetof(struct chunk_header, header_crc));
}

// Finds the first sound header at or after *offset.
static bool find_header(struct trail_reader *reader, uint64_t *offset, struct chunk_header *ret)
{
    static const uint32_t sync = CHUNK_SYNC;
    uint8_t window[16384];
    // In an undamaged file it is right there, so the first read is short.
    for (size_t wanted = sizeof(*ret); *offset < reader->size_bytes; wanted = sizeof(window)) {
        ssize_t size = pread(reader->fd, window, wanted, (off_t)*offset);
        if (size < 0) { // a bad sector costs only itself
            *offset += wanted;
            continue;
        }
        if ((size_t)size < sizeof(*ret))
            break;
        size_t starts = (size_t)size - sizeof(*ret) + 1;
        for (uint8_t *at = window;
             (at = memmem(at, starts - (size_t)(at - window) + sizeof(sync) - 1, &sync,
                          sizeof(sync)));
             at++) {
            memcpy(ret, at, sizeof(*ret));
            if (is_sound(ret)) {
                *offset += (uint64_t)(at - window);
                return true;
            }
        }
        *offset += starts;
    }
    return false;
}

bool trail_reader_next(struct trail_reader *reader, struct chunk *chunk)
{
    uint64_t expected_offset = sizeof(struct trail_header);
    uint16_t expected_number = 0;
    if (chunk->offset) {
        expected_offset = chunk->offset + sizeof(chunk->header) + chunk->header.payload_bytes;
        expected_number = chunk->header.number + 1;
    }
    struct chunk next = { .offset = expected_offset };
    if (!wake(reader) || !find_header(reader, &next.offset, &next.header) ||
        next.offset + sizeof(next.header) + next.header.payload_bytes > reader->size_bytes)
        return false;
    next.skipped = (uint16_t)(next.header.number - expected_number);
    if (!next.skipped && next.offset != expected_offset)
        next.skipped = 1;
    *chunk = next;
    return true;
}

// Only large chunks are worth a thread, and they come in runs.
static void unpack_next_ahead(struct trail_reader *reader, struct chunk chunk)
{
    if (chunk.header.payload_bytes < READ_AHEAD_BYTES)
        return;
    for (int i = 0; i < READ_AHEAD_CHUNKS && trail_reader_next(reader, &chunk); i++) {
        if (chunk.header.payload_bytes >= READ_AHEAD_BYTES) {
            unpacker_start(&reader->ahead, reader->fd, &chunk);
            return;
        }
    }
}

bool trail_reader_unpack(struct trail_reader *reader, const struct chunk *chunk,
                         struct cursor ret[static CHUNK_MAX_COLUMNS])
{
    if (!wake(reader))
        return false;
    if (chunk->header.payload_bytes >= READ_AHEAD_BYTES && unpacker_wait(&reader->ahead) &&
        reader->ahead.chunk.offset == chunk->offset) {
        struct unpacker spare = reader->current;
        reader->current = reader->ahead;
        reader->ahead = spare;
    } else {
        unpacker_run(&reader->current, reader->fd, chunk);
    }
    unpack_next_ahead(reader, *chunk);
    memcpy(ret, reader->current.columns, sizeof(reader->current.columns));
    return reader->current.is_sound;
}
