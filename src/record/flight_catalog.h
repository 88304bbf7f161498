// The flight recorder's catalog, which forgets threads and processes along with their events.
#pragma once

#include "base/map.h"
#include "record/trail_file.h"

// All zeros is an empty one.
struct flight_catalog {
    VECTOR(byte_buffer) lasting; // names and notices
    struct map replaceable;      // the others, by type and id
};

void flight_catalog_add(struct flight_catalog *catalog, const struct entry *entry);

// Something that lasts until this time refers to the thread.
void flight_catalog_use_thread(struct flight_catalog *catalog, uint32_t thread, uint64_t ticks,
                               bool has_ended);

void flight_catalog_forget_before(struct flight_catalog *catalog, uint64_t ticks);
void flight_catalog_write(const struct flight_catalog *catalog, struct trail_file *trail);
void flight_catalog_deinit(struct flight_catalog *catalog);
