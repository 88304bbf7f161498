// The flight recorder's memory: the newest chunks, and for each thread enough older ones to know
// its open calls.
#pragma once

#include "record/flight_catalog.h"

struct flight_list {
    struct flight_chunk *first, *last;
};

// Start from { .max_bytes }.
struct flight {
    uint64_t max_bytes, size_bytes;
    uint64_t from_ticks; // it has everything after this
    bool is_cramped;     // max_bytes has forced it to forget something early
    uint64_t flushed_ticks;
    struct flight_catalog catalog;
    struct flight_list newest, pending;
    struct map older; // a flight_list for each thread, by id plus 1
};

void flight_add(struct flight *flight, const struct chunk_header *header, const void *payload);
void flight_forget_before(struct flight *flight, uint64_t ticks);
// All but the run's entry and the ending. Set the trail's old_clock first.
void flight_write(const struct flight *flight, struct trail_file *trail);
void flight_deinit(struct flight *flight);
