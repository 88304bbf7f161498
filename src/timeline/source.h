// Inside the timeline: one file, and how its ids and ticks become the timeline's.
#pragma once

#include "base/map.h"
#include "timeline/clock_map.h"
#include "timeline/timeline.h"
#include "trail/reader.h"

// What all the files name.
struct catalog {
    VECTOR(struct name) names;
    VECTOR(struct timeline_process) processes;
    VECTOR(struct timeline_thread) threads;
    VECTOR(struct timeline_device) devices;
    VECTOR(const char *) notices;
    struct map notice_texts; // to list each once
    uint32_t job_size;
    struct map given_names;  // by device and stream
    byte_buffer timings;     // by name
    struct map name_indexes; // by content, plus 1
    struct map texts;        // owns every string above
};

void catalog_deinit(struct catalog *catalog);

// A copy that lasts as long as the catalog.
const char *catalog_keep_text(struct catalog *catalog, const char *text);

struct source_name {
    uint32_t index;
    uint32_t kind_bit; // 1 << its kind, or 0 if the file has lost it
};

struct source_thread {
    uint32_t index;
    bool has_ended;
    uint32_t last_sequence;
    uint64_t start_ticks, last_ticks;
    // It had no event between its last and this time, or the file would show it.
    uint64_t quiet_until_ticks;
};

struct source_device {
    uint32_t index;
    struct clock_map clock; // to host ticks
};

struct source {
    struct timeline_source *summary;
    uint32_t number;
    struct trail_reader *reader;
    struct clock_map clock;
    VECTOR(struct source_name) names; // by the file's own id
    // By id plus 1, since a flight recorder leaves most out. Each value is a position plus 1.
    struct map process_ids, thread_ids, device_ids;
    VECTOR(struct source_thread) threads;
    VECTOR(struct source_device) devices;
    uint32_t lost_names[NAME_KIND_COUNT]; // stand-ins

    const char *chosen_ranks; // by record --ranks, or ""
    uint64_t lost[LOSS_CAUSE_COUNT];
    uint64_t pending_offset; // of the CHUNK_PENDING that counts, or 0
    struct chunk last_chunk;
    struct map damaged_offsets;
};

// Reads every header and the catalog.
struct error *source_open(struct source *source, const char *path, struct catalog *catalog);
void source_close(struct source *source);

// Both return NULL for an id that the file does not describe.
struct source_thread *source_thread(const struct source *source, uint32_t id);
struct source_device *source_device(const struct source *source, uint32_t id);

// Counts each chunk once, however often it is read.
void source_note_damage(struct source *source, const struct chunk *chunk);

// The timeline's index for the name, which is sure to be of one of the kinds.
static inline uint32_t source_name(const struct source *source, uint64_t id, uint32_t kind_bits)
{
    if (__builtin_expect(id < source->names.count && (source->names.items[id].kind_bit & kind_bits),
                         1))
        return source->names.items[id].index;
    return source->lost_names[__builtin_ctz(kind_bits)];
}

static inline uint64_t source_link(const struct source *source, uint64_t link)
{
    return link ? link ^ (uint64_t)source->number << 44 : 0;
}

struct args source_get_args(const struct source *source, struct cursor *cursor,
                            struct arg storage[static MAX_ARGS]);

// One pass over one file.
struct pass {
    struct source *source;
    const struct timeline_visitor *visitor;
    const bool *threads;
    uint64_t from_ns, to_ns;
};

static inline bool pass_wants_thread(const struct pass *pass, uint32_t index)
{
    return !pass->threads || (index != TIMELINE_NONE && pass->threads[index]);
}
