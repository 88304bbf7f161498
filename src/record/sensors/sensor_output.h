// Gathers readings into chunks. A level that stays the same takes one reading for many rounds.
#pragma once

#include "base/map.h"
#include "record/sink.h"
#include "trail/sensor_chunk.h"

// Start from { sink }.
struct sensor_output {
    struct sink *sink;
    struct sensor_chunk chunk;
    struct map levels; // for each, a stored_reading that repeats its last value
    unsigned flush_count;
};

// The label must last until a flush of `all`.
void sensor_output_put(struct sensor_output *output, const struct stored_reading *reading);

// Steady levels are written only now and then, or with `all`, which also frees the memory.
void sensor_output_flush(struct sensor_output *output, bool all);
