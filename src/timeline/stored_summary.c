#include "timeline/stored_summary.h"

#include "timeline/source.h"
#include "trail/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void stored_summary_open(const struct timeline_source *source, struct stored_summary *ret)
{
    struct source *own = source->inner;
    *ret = (struct stored_summary){ cursor_over(NULL, 0), own->names.count, own };
    struct cursor columns[CHUNK_MAX_COLUMNS];
    if (own->last_chunk.header.kind != CHUNK_SUMMARY || source->damaged_chunks)
        return;
    // Events make up for a summary that does not unpack.
    if (trail_reader_unpack(own->reader, &own->last_chunk, columns))
        ret->bytes = columns[0];
}

void stored_summary_close(struct stored_summary *summary, bool was_sound)
{
    if (!was_sound)
        source_note_damage(summary->source, &summary->source->last_chunk);
    trail_reader_rest(summary->source->reader);
}

uint32_t stored_summary_name(const struct stored_summary *summary, uint64_t id)
{
    const struct source_name *names = summary->source->names.items;
    return id < summary->name_count && names[id].kind_bit ? names[id].index : TIMELINE_NONE;
}

struct error *stored_summary_append(const struct timeline_source *source,
                                    const byte_buffer *summary, uint64_t max_size_bytes)
{
    if (summary->count > CHUNK_MAX_BYTES / 2)
        return NULL;
    // It is the last as well, so the trail is complete with it or without.
    struct chunk_header header = { .kind = CHUNK_SUMMARY, .flags = CHUNK_LAST };
    cleanup(chunk_packer_deinit) struct chunk_packer packer = { 0 };
    chunk_pack(&packer, summary, 1, &header);
    if (max_size_bytes &&
        source->size_bytes + sizeof(header) + header.payload_bytes > max_size_bytes)
        return NULL;
    struct trail_writer writer = { open(source->path, O_WRONLY | O_APPEND | O_CLOEXEC),
                                   source->path, source->size_bytes,
                                   source->inner->last_chunk.header.number + 1 };
    if (writer.fd < 0)
        return error_from_errno(errno, "cannot add a summary to %s", source->path);
    struct error *error = trail_writer_append(&writer, header, packer.payload.items);
    close(writer.fd);
    return error;
}
