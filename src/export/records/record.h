// The one description of what CSV, NDJSON and SQLite hold. docs/formats.md defines each field.
// Scripts depend on them: add, but never rename.
#pragma once

#include "timeline/timeline.h"

#define RECORD_NULL INT64_MIN

enum record_type {
    RECORD_CALL,
    RECORD_COUNTED_CALL,
    RECORD_RANGE,
    RECORD_MARK,
    RECORD_COUNTER,
    RECORD_OPERATION,
    RECORD_MESSAGE,
    RECORD_SAMPLE,
    RECORD_WAIT,
    RECORD_FRAME,
    RECORD_THREAD_TIME,
    RECORD_READING,
    RECORD_GAP,
    RECORD_PROCESS,
    RECORD_THREAD,
    RECORD_DEVICE,
    RECORD_NAME,
    RECORD_TRAIL,
    RECORD_NOTICE,
    RECORD_LOSS,
    RECORD_RUN,
    RECORD_TYPE_COUNT
};

// A bit for each type.
#define ALL_RECORD_TYPES ((1U << RECORD_TYPE_COUNT) - 1)

// Only the fields of its type have a meaning. A number may be RECORD_NULL, and a text NULL.
struct record {
    enum record_type type;
    const char *kind, *name, *caller, *hooks, *domain, *stream_name, *repairs, *communicator, *unit;
    const char *file, *module, *build_id, *command, *path, *host, *date, *ending, *text;
    const char *args; // a JSON object
    int64_t id, parent_id, name_id, caller_id, thread_id, process_id, device_id, frame_id, trail_id;
    int64_t pid, parent_pid, rank, tid, device, stream, gpu;
    int64_t start_ns, total_ns, self_ns, launch_ns, wait_ns, running_ns, queued_ns, blocked_ns;
    int64_t count, bytes, depth, link, line, object, peer, tag, sequence, members;
    int64_t exit_status, signal, damaged_chunks, lost, version;
    double value, peak;
    bool recursive, unfinished, unwound, clipped, exact, inlined, whole, level, untraced;
    bool calls_exact, times_exact, complete;
};

enum field_type {
    FIELD_INTEGER,
    FIELD_REAL,
    FIELD_FLAG,
    FIELD_TEXT, // from a set that does not grow with the events
    FIELD_JSON,
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset;
};

// In the order of CSV's columns.
extern const struct field record_fields[];
extern const size_t record_field_count;

// How one record refers to another, from which it repeats some fields.
struct reference {
    char alias;
    const char *key;
    enum record_type target;
    const char *target_key; // of the repeated field, if that is not the same on both sides
};

extern const struct reference record_references[];
extern const size_t record_reference_count;

struct column {
    const struct field *field;
    const struct reference *via; // NULL for the record's own
};

enum {
    MAX_COLUMNS = 32
};

struct layout {
    const char *name, *plural;
    struct column columns[MAX_COLUMNS];
    size_t count;
};

struct layout layout_of(enum record_type type);

// Takes a list such as "call,range", and adds its bits.
struct error *parse_record_types(const char *option, const char *list, unsigned *types);

#define field_value(record, field, type) (*(type const *)((const char *)(record) + (field)->offset))

static inline bool field_is_null(const struct record *record, const struct field *field)
{
    if (field->type == FIELD_INTEGER)
        return field_value(record, field, int64_t) == RECORD_NULL;
    return (field->type == FIELD_TEXT || field->type == FIELD_JSON) &&
           !field_value(record, field, const char *);
}
