#include "record/trail_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CATALOG_BYTES = 1 << 20,
    ENDING_BYTES = 512, // kept free under a size limit
};

static struct error *check_replaceable(const char *path)
{
    struct stat old;
    int fd = stat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_size
                 ? open(path, O_RDONLY | O_CLOEXEC)
                 : -1;
    if (fd < 0)
        return NULL;
    char magic[sizeof(TRAIL_MAGIC)] = "";
    const char *extension = strrchr(path, '.');
    bool is_trail = (extension && !strcasecmp(extension, ".trail")) ||
                    (read(fd, magic, sizeof(magic) - 1) > 0 && !strcmp(magic, TRAIL_MAGIC));
    bool is_in_use = flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    close(fd);
    if (is_in_use)
        return error_create("another ticktrail is writing %s. Choose another name with -o", path);
    return is_trail
               ? NULL
               : error_create("%s is not a trail, and would be lost. Choose another name with -o",
                              path);
}

void trail_file_open(struct trail_file *trail, const char *path, uint64_t max_bytes)
{
    *trail = (struct trail_file){ .max_bytes = max_bytes, .file.fd = -1 };
    if ((trail->error = check_replaceable(path)) ||
        (trail->error = new_file_open(&trail->file, path)))
        return;
    if (trail->file.temporary)
        flock(trail->file.fd, LOCK_EX | LOCK_NB);
    trail->error = trail_writer_begin(&trail->writer, trail->file.fd, trail->file.path);
}

void trail_file_keep(struct trail_file *trail)
{
    if (!trail->error)
        trail->error = new_file_keep(&trail->file);
}

void trail_file_close(struct trail_file *trail)
{
    error_destroy(trail->error);
    new_file_close(&trail->file);
    chunk_packer_deinit(&trail->packer);
    vector_deinit(&trail->entries);
    *trail = (struct trail_file){ .file.fd = -1 };
}

static bool append(struct trail_file *trail, struct chunk_header header, const void *payload)
{
    uint64_t size = trail->writer.size_bytes + sizeof(header) + header.payload_bytes;
    trail->is_full |= trail->max_bytes && size + ENDING_BYTES > trail->max_bytes;
    if (!trail_file_has_stopped(trail))
        trail->error = trail_writer_append(&trail->writer, header, payload);
    return !trail_file_has_stopped(trail);
}

static void write_catalog(struct trail_file *trail, uint8_t flags)
{
    if (trail_file_has_stopped(trail))
        return;
    struct moment clock = trail->old_clock.ticks ? trail->old_clock : host_clock_now();
    struct chunk_header header = { .kind = CHUNK_CATALOG,
                                   .flags = flags,
                                   .begin_ticks = trail->flushed_ticks,
                                   .end_ticks = trail->flushed_ticks,
                                   .clock_ticks = clock.ticks,
                                   .clock_ns = clock.ns };
    chunk_pack(&trail->packer, &trail->entries, 1, &header);
    append(trail, header, trail->packer.payload.items);
    vector_remove_front(&trail->entries, trail->repeated_bytes);
    trail->repeated_bytes = trail->entries.count;
}

void trail_file_entries(struct trail_file *trail, const byte_buffer *entries)
{
    if (trail_file_has_stopped(trail))
        return;
    put_bytes(&trail->entries, entries->items, entries->count);
    if (trail->entries.count - trail->repeated_bytes > CATALOG_BYTES)
        write_catalog(trail, 0);
}

bool trail_file_chunk(struct trail_file *trail, struct chunk_header header, const void *payload)
{
    if (trail->entries.count > trail->repeated_bytes)
        write_catalog(trail, 0);
    return append(trail, header, payload);
}

void trail_file_flushed(struct trail_file *trail, uint64_t ticks)
{
    if (!trail_file_has_stopped(trail))
        trail->flushed_ticks = ticks;
    write_catalog(trail, 0);
    trail->flushed_bytes = trail->writer.size_bytes;
}

static void write_ending(struct trail_file *trail, enum trail_ending ending, int wait_status)
{
    put_entry(&trail->entries, &(struct entry){ .type = ENTRY_END,
                                                .end = { ending, wait_status >= 0,
                                                         (uint32_t)wait_status & UINT16_MAX } });
    write_catalog(trail, 0);
    write_catalog(trail, CHUNK_LAST);
}

void trail_file_finish(struct trail_file *trail, enum trail_ending ending, int wait_status)
{
    write_ending(trail, ending, wait_status);
    struct stat file;
    if (!trail->error && trail->file.target && fstat(trail->file.fd, &file) == 0 && !file.st_nlink)
        trail->error =
            error_create("%s was deleted or replaced while it was being written", trail->file.path);
    if (!trail->is_full)
        return;
    // In the room that was kept for it.
    trail->entries.count = trail->repeated_bytes = trail->max_bytes = 0;
    trail->is_full = false;
    write_ending(trail, ENDING_MAX_SIZE, wait_status);
    trail->is_full = true;
}
