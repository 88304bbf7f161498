// Track events, with their names and arguments.
//
// Perfetto sorts events by time and keeps the file's order among equal times. So slices nest
// properly, whatever their length, as long as each track's ties are written in their true order.
#pragma once

#include "export/perfetto_packets.h"

// The fields that name an event, ready to copy.
struct interned_name {
    uint8_t fields[15];
    uint8_t size; // 0 until it is interned
};

struct events {
    struct packets *packets;
    const struct timeline_catalog *catalog;
    uint64_t slice_count;
    struct interned_name *names;
    uint32_t *arg_iids;
    uint32_t last_name_iid, last_arg_iid;
    byte_buffer interned; // entries that the open event is the first to use
    size_t packet, body;  // of the open event
    // Bare ends are held back and written together. They are all alike, so the file is a quarter
    // smaller and quicker to compress.
    byte_buffer ends;
    uint64_t latest_end_ns;
};

void events_init(struct events *events, struct packets *packets,
                 const struct timeline_catalog *catalog);
void events_deinit(struct events *events);

// Any event is written as event_open(), then its parts, then event_close().
void event_open(struct events *events, enum event_type type, uint64_t track, uint64_t time_ns);
void event_close(struct events *events);

void event_name(struct events *events, uint32_t index);
// The same in the category "sample", so that it is not taken for a call.
void event_sampled_name(struct events *events, uint32_t index);
void event_label(struct events *events, const char *category, const char *label);
void event_args(struct events *events, struct args args);
void event_flag(struct events *events, const char *key);
void event_number(struct events *events, const char *key, uint64_t value);
void event_text(struct events *events, const char *key, const char *value);

// Puts the event in a chain of arrows, after the latest one in time that has this link.
void event_join_arrows(struct events *events, uint64_t link);

// Draws an arrow from the end of the chain without joining it, so that many can share an origin.
// Perfetto complains if the chain has not begun.
void event_take_arrow(struct events *events, uint64_t link);

void write_counter(struct events *events, uint64_t track, uint64_t time_ns, double value);

// Nearly every event of a large trail is a bare beginning or end, written by these two.
void write_begin(struct events *events, uint64_t track, uint64_t time_ns, uint32_t name);
void write_end(struct events *events, uint64_t track, uint64_t time_ns);
