// CHUNK_SENSORS: readings of any sensors. Those of one sensor and owner are in time order.
#pragma once

#include "base/bytes.h"
#include "trail/format.h"
#include "trail/sensor_model.h"

// struct timeline_reading describes the fields.
struct stored_reading {
    uint32_t sensor, flags;
    uint32_t owner; // a pid, a GPU's number, or 0
    const char *label;
    uint64_t start_ticks, end_ticks;
    uint64_t value;
    uint64_t above; // how far a level's peak was above the value
};

// All zeros is an empty one.
struct sensor_chunk {
    byte_buffer columns[CHUNK_MAX_COLUMNS];
    struct chunk_header header;
    struct stored_reading last;
};

void sensor_chunk_put(struct sensor_chunk *chunk, const struct stored_reading *reading);
size_t sensor_chunk_bytes(const struct sensor_chunk *chunk);
void sensor_chunk_deinit(struct sensor_chunk *chunk);

// `reading` holds the previous one, or zeros at first. Its sensor may be one that this version does
// not know. False at the end, or once a column has failed.
bool sensor_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS],
                      struct stored_reading *reading);
