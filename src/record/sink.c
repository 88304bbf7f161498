#include "record/sink.h"

#include "base/units.h"
#include "record/flight.h"

enum {
    CHUNK_BYTES = 512 << 10,
    DEFAULT_FLIGHT_BYTES = 256 << 20,
    MAX_NOTICES = 100,
};

struct sink {
    const struct record_options *options;
    struct entry run;
    struct chunk_packer packer;
    byte_buffer entry;
    struct map notices; // to say each once

    struct trail_file trail; // with a flight recorder, open only at the end
    struct flight *flight;   // or NULL
    unsigned save_count;
};

struct error *sink_create(const struct record_options *options, const struct entry *run,
                          struct sink **ret)
{
    struct sink *sink = xcalloc(1, sizeof(*sink));
    *sink = (struct sink){ .options = options, .run = *run };
    trail_file_open(&sink->trail, options->path, options->max_size_bytes);
    struct error *error = sink->trail.error;
    if (error) {
        sink->trail.error = NULL;
        sink_destroy(sink);
        return error;
    }
    if (options->keep_last_ns) {
        trail_file_close(&sink->trail); // it was only a check
        sink->flight = xcalloc(1, sizeof(*sink->flight));
        sink->flight->max_bytes =
            options->max_size_bytes ? options->max_size_bytes : DEFAULT_FLIGHT_BYTES;
    }
    *ret = sink;
    return NULL;
}

void sink_destroy(struct sink *sink)
{
    if (!sink)
        return;
    trail_file_close(&sink->trail);
    if (sink->flight)
        flight_deinit(sink->flight);
    free(sink->flight);
    chunk_packer_deinit(&sink->packer);
    vector_deinit(&sink->entry);
    map_deinit(&sink->notices);
    free(sink);
}

bool sink_has_stopped(const struct sink *sink)
{
    return trail_file_has_stopped(&sink->trail);
}

static void say_why_it_stopped(const struct sink *sink)
{
    const struct error *error = sink->trail.error;
    autofree char *why = error ? xstrdup(error->message)
                               : xasprintf("%s has reached --max-size %s", sink->options->path,
                                           format_size(sink->options->max_size_bytes).text);
    say("%s. Recording has stopped there, and the program is unharmed", why);
}

static void write_entry(struct sink *sink, struct trail_file *trail, const struct entry *entry)
{
    sink->entry.count = 0;
    put_entry(&sink->entry, entry);
    trail_file_entries(trail, &sink->entry);
}

void sink_begin(struct sink *sink)
{
    if (sink->flight)
        return;
    trail_file_keep(&sink->trail);
    write_entry(sink, &sink->trail, &sink->run);
    trail_file_flushed(&sink->trail, 0);
}

void sink_keep_from(struct sink *sink, uint64_t ticks)
{
    sink->run.run.keep_from_ticks = ticks;
    if (!sink->flight)
        write_entry(sink, &sink->trail, &sink->run);
}

void sink_entry(struct sink *sink, const struct entry *entry)
{
    if (sink->flight)
        flight_catalog_add(&sink->flight->catalog, entry);
    else
        write_entry(sink, &sink->trail, entry);
}

void sink_use_thread(struct sink *sink, uint32_t thread, uint64_t ticks)
{
    if (sink->flight)
        flight_catalog_use_thread(&sink->flight->catalog, thread, ticks, false);
}

void sink_end_thread(struct sink *sink, uint32_t thread, uint64_t ticks)
{
    if (sink->flight)
        flight_catalog_use_thread(&sink->flight->catalog, thread, ticks, true);
}

bool sink_note(struct sink *sink, const char *text)
{
    if (sink->notices.count >= MAX_NOTICES ||
        map_insert(&sink->notices, map_key_of(text, strlen(text), 0))->value++)
        return false;
    sink_entry(sink, &(struct entry){ .type = ENTRY_NOTICE,
                                      .id = (uint32_t)sink->notices.count - 1,
                                      .notice = text });
    return true;
}

void sink_notice(struct sink *sink, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *text = xvasprintf(format, args);
    va_end(args);
    if (sink_note(sink, text) && !sink->options->is_quiet)
        say("%s", text);
}

size_t sink_chunk_bytes(const struct sink *sink)
{
    // A size limit is met in whole chunks.
    uint64_t share = sink->options->max_size_bytes / 8;
    return share && share < CHUNK_BYTES ? share : CHUNK_BYTES;
}

bool sink_wants_flush(const struct sink *sink)
{
    const struct trail_file *trail = &sink->trail;
    return trail->max_bytes &&
           trail->writer.size_bytes - trail->flushed_bytes > trail->max_bytes / 32;
}

uint64_t sink_kept_from_ticks(const struct sink *sink)
{
    return sink->flight ? sink->flight->from_ticks : 0;
}

bool sink_chunk(struct sink *sink, struct chunk_header header,
                const byte_buffer columns[static CHUNK_MAX_COLUMNS])
{
    if (trail_file_has_stopped(&sink->trail))
        return false;
    chunk_pack(&sink->packer, columns, CHUNK_MAX_COLUMNS, &header);
    struct moment now = host_clock_now();
    header.clock_ticks = now.ticks;
    header.clock_ns = now.ns;
    if (!sink->flight)
        return trail_file_chunk(&sink->trail, header, sink->packer.payload.items);
    flight_add(sink->flight, &header, sink->packer.payload.items);
    return true;
}

void sink_flushed(struct sink *sink, uint64_t ticks, uint64_t last_moment_ticks)
{
    if (!sink->flight) {
        trail_file_flushed(&sink->trail, ticks);
        return;
    }
    uint64_t span_ticks = host_clock_ticks_in(sink->options->keep_last_ns);
    sink->flight->flushed_ticks = ticks;
    flight_forget_before(sink->flight,
                         last_moment_ticks > span_ticks ? last_moment_ticks - span_ticks : 0);
}

static void write_flight(struct sink *sink, struct trail_file *trail, const char *path)
{
    const struct flight *flight = sink->flight;
    if (flight->is_cramped)
        sink_notice(sink, "less than --keep-last %s fits in %s of memory. Raise --max-size",
                    format_duration(sink->options->keep_last_ns).text,
                    format_size(flight->max_bytes).text);
    struct entry run = sink->run;
    if (flight->from_ticks > run.run.keep_from_ticks)
        run.run.keep_from_ticks = flight->from_ticks;
    trail_file_open(trail, path, 0);
    trail->old_clock = (struct moment){ run.run.start_ticks, run.run.start_ns };
    write_entry(sink, trail, &run);
    flight_write(flight, trail);
}

void sink_save(struct sink *sink, const char *reason)
{
    const char *path = sink->options->path;
    const char *extension = path_extension(path);
    autofree char *numbered =
        xasprintf("%.*s-%u%s", (int)(extension - path), path, ++sink->save_count, extension);
    cleanup(trail_file_close) struct trail_file trail;
    write_flight(sink, &trail, numbered);
    trail_file_finish(&trail, ENDING_SAVED, -1);
    if (trail.error)
        say("%s", trail.error->message);
    else if (!sink->options->is_quiet)
        say("saved %s: %s", numbered, reason);
}

uint64_t sink_finish(struct sink *sink, enum trail_ending ending, int wait_status)
{
    if (sink->flight)
        write_flight(sink, &sink->trail, sink->options->path);
    trail_file_finish(&sink->trail, ending, wait_status);
    if (sink->trail.error || (sink_has_stopped(sink) && !sink->options->is_quiet))
        say_why_it_stopped(sink);
    return sink->trail.writer.size_bytes;
}
