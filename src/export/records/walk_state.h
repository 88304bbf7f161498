// What the parts of walk_records() share.
#pragma once

#include "base/bytes.h"
#include "export/records/walk.h"
#include "export/text_buffer.h"
#include "report/call_paths.h"

#include <sys/param.h>

struct walk {
    const struct export_request *request;
    const struct timeline_catalog *catalog;
    record_sink *sink;
    void *context;
    uint64_t count;
    // One serves all, since clearing it would cost more than filling it. So each event sets every
    // field of its type.
    struct record record;

    bool *is_named; // for each name: some record refers to it
    bool has_estimates;
    struct call_paths paths; // with no tree: it tells callers and recursion
    int64_t last_id, last_frame_id;
    struct map frame_ids;
    struct spellings strings; // of JSON
    byte_buffer args;
};

static inline bool walk_wants(const struct walk *walk, enum record_type type)
{
    return walk->request->record_types & 1U << type;
}

static inline void walk_put(struct walk *walk, enum record_type type)
{
    if (!walk_wants(walk, type))
        return;
    walk->record.type = type;
    walk->sink(walk->context, &walk->record);
    walk->count++;
}

static inline int64_t index_or_null(uint32_t index)
{
    return index == TIMELINE_NONE ? RECORD_NULL : index;
}

static inline int64_t amount_of(uint64_t amount)
{
    return (int64_t)MIN(amount, INT64_MAX);
}

// Raw device times can precede the trail, and their own starts.
static inline int64_t time_between(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns >= from_ns ? amount_of(to_ns - from_ns) : -amount_of(from_ns - to_ns);
}

static inline void set_stretch(struct walk *walk, uint64_t start_ns, uint64_t end_ns)
{
    walk->record.start_ns = time_between(walk->catalog->start_ns, start_ns);
    walk->record.total_ns = time_between(start_ns, end_ns);
}

// Each sets the reference, which may be TIMELINE_NONE, and the fields that come with it.
void set_process(struct walk *walk, uint32_t process);
void set_thread(struct walk *walk, uint32_t thread);
void set_device(struct walk *walk, uint32_t device);
void set_name(struct walk *walk, uint32_t name);
void set_caller(struct walk *walk, uint32_t name);

void put_opening_records(struct walk *walk);
struct error *put_event_records(struct walk *walk);
void put_closing_records(struct walk *walk);
