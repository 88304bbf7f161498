#include "record/sink.h"

#include "base/new_file.h"
#include "base/units.h"
#include "record/flight.h"
#include "record/host_clock.h"

#include <stdio.h>

enum {
    CHUNK_BYTES = 512 << 10,
    CATALOG_BYTES = 1 << 20,
    ENDING_BYTES = 512, // kept free under a size limit
    DEFAULT_FLIGHT_BYTES = 256 << 20,
    MAX_NOTICES = 100,
};

struct sink {
    const struct record_options *options;
    struct entry run;
    struct new_file file;
    struct trail_writer writer;
    struct chunk_packer packer;
    // Each catalog chunk repeats the entries of the one before, so that damage to one loses none.
    byte_buffer entries;
    size_t repeated_bytes;
    uint64_t flushed_ticks;
    bool is_full, has_failed;
    struct map notices; // to say each once

    struct flight flight;
    VECTOR(byte_buffer) flight_entries;
    unsigned save_count;
};

struct error *sink_create(const struct record_options *options, const struct entry *run,
                          struct sink **ret)
{
    struct sink *sink = xcalloc(1, sizeof(*sink));
    sink->options = options;
    sink->run = *run;
    sink->flight.max_bytes =
        options->max_size_bytes ? options->max_size_bytes : DEFAULT_FLIGHT_BYTES;
    struct error *error = new_file_open(&sink->file, options->path);
    if (!error && !options->keep_last_ns)
        error = trail_writer_begin(&sink->writer, sink->file.fd, options->path);
    if (error) {
        sink_destroy(sink);
        return error;
    }
    if (!options->keep_last_ns)
        sink_entry(sink, run);
    *ret = sink;
    return NULL;
}

void sink_destroy(struct sink *sink)
{
    if (!sink)
        return;
    new_file_close(&sink->file);
    chunk_packer_deinit(&sink->packer);
    flight_deinit(&sink->flight);
    vector_for_each (entries, &sink->flight_entries)
        vector_deinit(entries);
    vector_deinit(&sink->flight_entries);
    vector_deinit(&sink->entries);
    map_deinit(&sink->notices);
    free(sink);
}

static void fail(struct sink *sink, struct error *error)
{
    if (!error)
        return;
    say("%s. Recording has stopped there, and the program is unharmed", error->message);
    error_destroy(error);
    sink->has_failed = true;
}

static void pack(struct sink *sink, struct chunk_header *header, const byte_buffer *columns,
                 size_t column_count)
{
    chunk_pack(&sink->packer, columns, column_count, header);
    struct moment now = host_clock_now();
    header->clock_ticks = now.ticks;
    header->clock_ns = now.ns;
}

static bool append(struct sink *sink, struct chunk_header header, const byte_buffer *columns,
                   size_t column_count)
{
    pack(sink, &header, columns, column_count);
    uint64_t max_bytes = sink->options->max_size_bytes;
    uint64_t size = sink->writer.size_bytes + sizeof(header) + header.payload_bytes;
    if (max_bytes && !sink->is_full && size + ENDING_BYTES > max_bytes) {
        say("%s has reached --max-size %s. Recording has stopped there, and the program is "
            "unharmed",
            sink->options->path, format_size(max_bytes).text);
        sink->is_full = true;
        sink->entries.count = sink->repeated_bytes = 0;
        return false;
    }
    fail(sink, trail_writer_append(&sink->writer, header, sink->packer.payload.items));
    return !sink->has_failed;
}

static struct chunk_header catalog_header(const struct sink *sink, uint8_t flags)
{
    return (struct chunk_header){ .kind = CHUNK_CATALOG,
                                  .flags = flags,
                                  .begin_ticks = sink->flushed_ticks,
                                  .end_ticks = sink->flushed_ticks };
}

static void write_catalog(struct sink *sink, uint8_t flags)
{
    if (sink->options->keep_last_ns) {
        *vector_push(&sink->flight_entries) = sink->entries;
        sink->entries = (byte_buffer){ 0 };
    } else if (append(sink, catalog_header(sink, flags), &sink->entries, 1)) {
        vector_remove_front(&sink->entries, sink->repeated_bytes);
        sink->repeated_bytes = sink->entries.count;
    }
}

void sink_begin(struct sink *sink)
{
    if (sink->options->keep_last_ns) {
        new_file_close(&sink->file); // it was only a check
        return;
    }
    write_catalog(sink, 0);
    fail(sink, new_file_keep(&sink->file));
}

void sink_keep_from(struct sink *sink, uint64_t ticks)
{
    sink->run.run.keep_from_ticks = ticks;
    if (!sink->options->keep_last_ns)
        sink_entry(sink, &sink->run);
}

void sink_entry(struct sink *sink, const struct entry *entry)
{
    if (sink->has_failed || (sink->is_full && entry->type != ENTRY_END))
        return;
    put_entry(&sink->entries, entry);
    if (sink->entries.count - sink->repeated_bytes > CATALOG_BYTES)
        write_catalog(sink, 0);
}

void sink_notice(struct sink *sink, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *text = xvasprintf(format, args);
    va_end(args);
    if (sink->notices.count >= MAX_NOTICES ||
        map_insert(&sink->notices, map_key_of(text, strlen(text), 0))->value++)
        return;
    say("%s", text);
    sink_entry(sink, &(struct entry){ .type = ENTRY_NOTICE,
                                      .id = (uint32_t)sink->notices.count - 1,
                                      .notice = text });
}

size_t sink_chunk_bytes(const struct sink *sink)
{
    // A size limit is met in whole chunks.
    uint64_t share = sink->options->max_size_bytes / 8;
    return share && share < CHUNK_BYTES ? share : CHUNK_BYTES;
}

bool sink_has_stopped(const struct sink *sink)
{
    return sink->is_full || sink->has_failed;
}

bool sink_chunk(struct sink *sink, struct chunk_header header,
                const byte_buffer columns[static CHUNK_MAX_COLUMNS])
{
    if (sink->options->keep_last_ns) {
        pack(sink, &header, columns, CHUNK_MAX_COLUMNS);
        flight_add(&sink->flight, &header, sink->packer.payload.items);
        return true;
    }
    if (!sink_has_stopped(sink) && sink->entries.count > sink->repeated_bytes)
        write_catalog(sink, 0);
    return !sink_has_stopped(sink) && append(sink, header, columns, CHUNK_MAX_COLUMNS);
}

void sink_flushed(struct sink *sink, uint64_t ticks)
{
    if (sink_has_stopped(sink))
        return;
    sink->flushed_ticks = ticks;
    if (!sink->options->keep_last_ns) {
        write_catalog(sink, 0);
        return;
    }
    uint64_t span_ticks = host_clock_ticks_in(sink->options->keep_last_ns);
    flight_forget_before(&sink->flight, ticks > span_ticks ? ticks - span_ticks : 0);
}

static struct entry end_entry(enum trail_ending ending, int wait_status)
{
    return (struct entry){
        .type = ENTRY_END, .end = { ending, wait_status >= 0, (uint32_t)wait_status & UINT16_MAX }
    };
}

// Entries are saved twice. Clock pairs must advance through a file, so those at its start take the
// run's.
static struct error *save_entries(struct sink *sink, struct trail_writer *writer,
                                  const byte_buffer *entries, bool at_end)
{
    struct chunk_header header = catalog_header(sink, 0);
    pack(sink, &header, entries, 1);
    if (!at_end)
        header = (struct chunk_header){ .payload_bytes = header.payload_bytes,
                                        .payload_crc = header.payload_crc,
                                        .clock_ticks = sink->run.run.start_ticks,
                                        .clock_ns = sink->run.run.start_ns };
    struct error *error = trail_writer_append(writer, header, sink->packer.payload.items);
    header.flags = at_end ? CHUNK_LAST : 0;
    return error ? error : trail_writer_append(writer, header, sink->packer.payload.items);
}

static struct error *save_entry(struct sink *sink, struct trail_writer *writer, struct entry entry)
{
    byte_buffer bytes = { 0 };
    put_entry(&bytes, &entry);
    struct error *error = save_entries(sink, writer, &bytes, entry.type == ENTRY_END);
    vector_deinit(&bytes);
    return error;
}

static struct error *save_flight(struct sink *sink, const char *path, struct entry end)
{
    if (sink->flight.is_cramped)
        sink_notice(sink, "less than --keep-last %s fits in %s of memory. Raise --max-size",
                    format_duration(sink->options->keep_last_ns).text,
                    format_size(sink->flight.max_bytes).text);
    struct entry run = sink->run;
    if (sink->flight.from_ticks > run.run.keep_from_ticks)
        run.run.keep_from_ticks = sink->flight.from_ticks;
    struct trail_writer *writer = &sink->writer;
    cleanup(new_file_close) struct new_file file;
    struct error *error = new_file_open(&file, path);
    if (error || (error = trail_writer_begin(writer, file.fd, path)) ||
        (error = save_entry(sink, writer, run)))
        return error;
    vector_for_each (entries, &sink->flight_entries)
        if ((error = save_entries(sink, writer, entries, false)))
            return error;
    // From here on, what fits on the disk is worth having.
    if ((error = save_entries(sink, writer, &sink->entries, false)) ||
        (error = new_file_keep(&file)) || (error = flight_write(&sink->flight, writer)))
        return error;
    return save_entry(sink, writer, end);
}

void sink_save(struct sink *sink, const char *reason)
{
    const char *path = sink->options->path;
    const char *extension = strrchr(path, '.');
    if (!extension || strchr(extension, '/'))
        extension = path + strlen(path);
    autofree char *numbered =
        xasprintf("%.*s-%u%s", (int)(extension - path), path, ++sink->save_count, extension);
    struct error *error = save_flight(sink, numbered, end_entry(ENDING_SAVED, -1));
    if (error)
        error_report(error);
    else
        say("saved %s: %s", numbered, reason);
}

uint64_t sink_finish(struct sink *sink, enum trail_ending ending, int wait_status)
{
    if (sink->options->keep_last_ns) {
        fail(sink, save_flight(sink, sink->options->path, end_entry(ending, wait_status)));
        return sink->writer.size_bytes;
    }
    // The second round has only the ending to write, if the first found the trail full.
    for (bool is_done = false; !is_done && !sink->has_failed;) {
        bool was_full = sink->is_full;
        struct entry end = end_entry(was_full ? ENDING_MAX_SIZE : ending, wait_status);
        sink_entry(sink, &end);
        write_catalog(sink, 0);
        if (sink->is_full == was_full && !sink->has_failed)
            write_catalog(sink, CHUNK_LAST);
        is_done = sink->is_full == was_full;
    }
    return sink->writer.size_bytes;
}
