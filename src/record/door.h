// The socket at which each new program image shows the token and gets the shared memory.
#pragma once

#include "record/arena.h"

#include <poll.h>

enum {
    DOOR_MAX_GUESTS = 63,
    DOOR_MAX_POLLS = DOOR_MAX_GUESTS + 1
};

struct door;

struct workers;
struct error *door_create(const struct arena *arena, struct workers *workers, struct door **ret);
void door_destroy(struct door *door);

// The value of WIRE_VARIABLE.
const char *door_variable(const struct door *door);

// One thread polls these and then calls door_serve(), which never blocks.
size_t door_polls(const struct door *door, struct pollfd ret[static DOOR_MAX_POLLS]);
void door_serve(struct door *door);

// The door holds each admitted executable open for a moment, because a short program can be deleted
// before its first call is drained. Both are thread-safe.
//
// Returns a new descriptor for the file with this wire_file_identity(), or -1.
int door_open_executable(struct door *door, uint64_t identity);
// Closes those that were already open at the previous call.
void door_close_old_executables(struct door *door);
