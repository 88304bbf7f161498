#include "export/perfetto_events.h"

#include "timeline/arg_text.h"

#include <stdio.h>

enum {
    SAMPLE_CATEGORY_IID = NAME_KIND_COUNT + 1,
    MAX_BARE_BYTES = 64,
    MAX_HELD_END_BYTES = 64 << 10
};

// Each one's iid is its kind plus one.
static const char *const categories[NAME_KIND_COUNT] = {
    [NAME_LABEL] = "label",  [NAME_FUNCTION] = "function", [NAME_RANGE] = "range",
    [NAME_API_CALL] = "api", [NAME_KERNEL] = "kernel",     [NAME_COPY] = "copy",
    [NAME_MARK] = "mark",    [NAME_COUNTER] = "counter",   [NAME_STALL] = "stall",
};

static void intern(struct events *events, unsigned table, uint64_t iid, const char *text,
                   uint32_t line)
{
    size_t entry = proto_open(&events->interned, table);
    proto_number(&events->interned, ENTRY_IID, iid);
    proto_text(&events->interned, ENTRY_TEXT, text);
    if (line)
        proto_number(&events->interned, LOCATION_LINE_NUMBER, line);
    proto_close(&events->interned, entry);
}

void events_init(struct events *events, struct packets *packets,
                 const struct timeline_catalog *catalog)
{
    *events = (struct events){
        .packets = packets,
        .catalog = catalog,
        .names = xcalloc(catalog->name_count, sizeof(struct interned_name)),
        .arg_iids = xcalloc(catalog->name_count, sizeof(uint32_t)),
    };
    for (size_t kind = 0; kind < NAME_KIND_COUNT; kind++)
        intern(events, INTERNED_CATEGORIES, kind + 1, categories[kind], 0);
    intern(events, INTERNED_CATEGORIES, SAMPLE_CATEGORY_IID, "sample", 0);

    byte_buffer *out = &packets->block;
    size_t packet = packet_open(packets);
    proto_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    size_t defaults = proto_open(out, PACKET_DEFAULTS);
    proto_number(out, DEFAULTS_TIMESTAMP_CLOCK_ID, BUILTIN_CLOCK_BOOTTIME);
    proto_close(out, defaults);
    packet_close(packets, packet);
}

static void release_ends(struct events *events)
{
    put_bytes(&events->packets->block, events->ends.items, events->ends.count);
    events->ends.count = events->latest_end_ns = 0;
    packets_send_if_full(events->packets);
}

static inline void keep_ties_in_order(struct events *events, uint64_t time_ns)
{
    if (time_ns <= events->latest_end_ns)
        release_ends(events);
}

void events_deinit(struct events *events)
{
    release_ends(events);
    vector_deinit(&events->ends);
    free(events->names);
    free(events->arg_iids);
    vector_deinit(&events->interned);
}

void event_open(struct events *events, enum event_type type, uint64_t track, uint64_t time_ns)
{
    byte_buffer *out = &events->packets->block;
    keep_ties_in_order(events, time_ns);
    events->slice_count += type != EVENT_END;
    events->packet = packet_open(events->packets);
    proto_number(out, PACKET_TIMESTAMP, time_ns);
    events->body = proto_open(out, PACKET_TRACK_EVENT);
    proto_number(out, EVENT_TRACK_UUID, track);
    proto_number(out, EVENT_TYPE, type);
}

void event_close(struct events *events)
{
    byte_buffer *out = &events->packets->block;
    proto_close(out, events->body);
    if (events->interned.count)
        proto_bytes(out, PACKET_INTERNED_DATA, events->interned.items, events->interned.count);
    events->interned.count = 0;
    packet_close(events->packets, events->packet);
}

static uint8_t *write_number(uint8_t *at, unsigned field, uint64_t value)
{
    return varint_write(varint_write(at, PROTO_TAG(field, WIRE_VARINT)), value);
}

void event_name(struct events *events, uint32_t index)
{
    struct interned_name *interned = &events->names[index];
    if (!interned->size) {
        const struct name *name = &events->catalog->names[index];
        uint32_t iid = ++events->last_name_iid;
        autofree char *text =
            xasprintf("%s%s", name->text, timeline_timing_mark(events->catalog, index));
        intern(events, INTERNED_EVENT_NAMES, iid, text, 0);
        uint8_t *at = write_number(interned->fields, EVENT_CATEGORY_IIDS, name->kind + 1);
        at = write_number(at, EVENT_NAME_IID, iid);
        if (*name->file) {
            intern(events, INTERNED_SOURCE_LOCATIONS, iid, name->file, name->line);
            at = write_number(at, EVENT_SOURCE_LOCATION_IID, iid);
        }
        interned->size = (uint8_t)(at - interned->fields);
    }
    put_bytes(&events->packets->block, interned->fields, interned->size);
}

void event_sampled_name(struct events *events, uint32_t index)
{
    // The name's fields start with a byte for the category's tag, and one for its value.
    size_t start = events->packets->block.count;
    event_name(events, index);
    events->packets->block.items[start + 1] = SAMPLE_CATEGORY_IID;
}

void event_label(struct events *events, const char *category, const char *label)
{
    proto_text(&events->packets->block, EVENT_CATEGORIES, category);
    proto_text(&events->packets->block, EVENT_NAME, label);
}

static void put_value(byte_buffer *out, const struct name *names, const struct arg *arg)
{
    autofree char *text = NULL;
    switch (arg->type) {
    case ARG_INT:
        proto_number(out, ANNOTATION_INT, (uint64_t)arg->as_int);
        break;
    case ARG_DOUBLE:
        proto_double(out, ANNOTATION_DOUBLE, arg->as_double);
        break;
    case ARG_TEXT:
        proto_text(out, ANNOTATION_STRING, arg->as_text);
        break;
    case ARG_POINTER:
        proto_number(out, ANNOTATION_POINTER, arg->as_uint);
        break;
    case ARG_LABEL:
        proto_text(out, ANNOTATION_STRING, names[arg->as_label].text);
        break;
    case ARG_DIM3:
    case ARG_HANDLE:
        text = arg_text(names, arg);
        proto_text(out, ANNOTATION_STRING, text);
        break;
    default:
        proto_number(out, ANNOTATION_UINT, arg->as_uint);
    }
}

void event_args(struct events *events, struct args args)
{
    const struct name *names = events->catalog->names;
    byte_buffer *out = &events->packets->block;
    for (size_t i = 0; i < args.count; i++) {
        const struct arg *arg = &args.items[i];
        uint32_t *iid = &events->arg_iids[arg->name];
        if (!*iid) {
            *iid = ++events->last_arg_iid;
            intern(events, INTERNED_ANNOTATION_NAMES, *iid, names[arg->name].text, 0);
        }
        size_t annotation = proto_open(out, EVENT_ANNOTATIONS);
        proto_number(out, ANNOTATION_NAME_IID, *iid);
        put_value(out, names, arg);
        proto_close(out, annotation);
    }
}

static size_t open_annotation(byte_buffer *out, const char *key)
{
    size_t annotation = proto_open(out, EVENT_ANNOTATIONS);
    proto_text(out, ANNOTATION_NAME, key);
    return annotation;
}

void event_flag(struct events *events, const char *key)
{
    byte_buffer *out = &events->packets->block;
    size_t annotation = open_annotation(out, key);
    proto_number(out, ANNOTATION_BOOL, true);
    proto_close(out, annotation);
}

void event_number(struct events *events, const char *key, uint64_t value)
{
    byte_buffer *out = &events->packets->block;
    size_t annotation = open_annotation(out, key);
    proto_number(out, ANNOTATION_UINT, value);
    proto_close(out, annotation);
}

void event_text(struct events *events, const char *key, const char *value)
{
    byte_buffer *out = &events->packets->block;
    size_t annotation = open_annotation(out, key);
    proto_text(out, ANNOTATION_STRING, value);
    proto_close(out, annotation);
}

void event_join_arrows(struct events *events, uint64_t link)
{
    proto_fixed64(&events->packets->block, EVENT_FLOW_IDS, link);
}

// flow_ids can only make chains. Fanning out takes the older binding, whose ids are the same.
void event_take_arrow(struct events *events, uint64_t link)
{
    byte_buffer *out = &events->packets->block;
    size_t legacy = proto_open(out, EVENT_LEGACY);
    proto_number(out, LEGACY_BIND_ID, link);
    proto_number(out, LEGACY_FLOW_DIRECTION, FLOW_DIRECTION_IN);
    proto_close(out, legacy);
}

void write_counter(struct events *events, uint64_t track, uint64_t time_ns, double value)
{
    event_open(events, EVENT_COUNTER, track, time_ns);
    proto_double(&events->packets->block, EVENT_DOUBLE_COUNTER_VALUE, value);
    event_close(events);
}

// The timestamp comes last, which puts all the bytes that vary side by side for the compressor.
static inline void put_bare(byte_buffer *out, enum event_type type, uint64_t track,
                            uint64_t time_ns, const struct interned_name *name)
{
    vector_reserve(out, MAX_BARE_BYTES);
    uint8_t *at = out->items + out->count;
    *at = PROTO_TAG(TRACE_PACKET, WIRE_SIZED);
    uint8_t *packet = at + 2;
    at = write_number(packet, PACKET_SEQUENCE_ID, PACKETS_SEQUENCE_ID);
    *at = PROTO_TAG(PACKET_TRACK_EVENT, WIRE_SIZED);
    uint8_t *body = at + 2;
    at = write_number(body, EVENT_TRACK_UUID, track);
    at = write_number(at, EVENT_TYPE, type);
    if (name) {
        memcpy(at, name, sizeof(*name));
        at += name->size;
    }
    body[-1] = (uint8_t)(at - body);
    at = write_number(at, PACKET_TIMESTAMP, time_ns);
    packet[-1] = (uint8_t)(at - packet);
    out->count = (size_t)(at - out->items);
}

void write_begin(struct events *events, uint64_t track, uint64_t time_ns, uint32_t name)
{
    if (!events->names[name].size) {
        event_open(events, EVENT_BEGIN, track, time_ns);
        event_name(events, name);
        event_close(events);
        return;
    }
    keep_ties_in_order(events, time_ns);
    events->slice_count++;
    put_bare(&events->packets->block, EVENT_BEGIN, track, time_ns, &events->names[name]);
    packets_send_if_full(events->packets);
}

void write_end(struct events *events, uint64_t track, uint64_t time_ns)
{
    put_bare(&events->ends, EVENT_END, track, time_ns, NULL);
    if (time_ns > events->latest_end_ns)
        events->latest_end_ns = time_ns;
    if (events->ends.count >= MAX_HELD_END_BYTES)
        release_ends(events);
}
