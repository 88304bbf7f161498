// A thread that reads one source of sensors at intervals, so that a slow source delays only itself.
#pragma once

#include "trail/sensor_chunk.h"

typedef VECTOR(struct stored_reading) reading_list;

// One reading of a source, which stands for the time since the one before.
struct round {
    uint64_t start_ticks, end_ticks;
    bool is_last;
    reading_list readings;
};

// The label must last until the source is closed. The result lasts until the next call.
struct stored_reading *round_add(struct round *round, enum sensor sensor, uint32_t owner,
                                 const char *label, uint64_t value);

struct sensor_source {
    // Optional. Makes the state from the argument, or returns NULL if there is nothing to read.
    void *(*open)(void *argument);
    void (*read)(void *state, struct round *round);
    void (*close)(void *state); // optional
    bool reads_at_end;          // as one that counts amounts must
};

struct poller;

// NULL if no thread can be started. The interval is stretched to keep it under 2% of one CPU.
struct poller *poller_start(const struct sensor_source *source, void *argument,
                            uint64_t interval_ns, bool reads_at_once);

// Appends what has been read since the last call. It never waits for the source.
void poller_take(struct poller *poller, reading_list *readings);

// False if the source is in the middle of a call. The thread then runs on, so neither the poller
// nor its argument may be destroyed.
bool poller_stop(struct poller *poller);
void poller_destroy(struct poller *poller);
