// Runs nvdisasm on the functions of interest, while the recorder goes on draining.
#pragma once

#include "base/map.h"
#include "record/inspect/cubin.h"
#include "record/sink.h"

// Start from the first three.
struct listings {
    struct sink *sink;
    void (*store)(void *context, struct cursor listing); // it starts with the function's key
    void *context;

    char *program;
    struct map requested; // by key
    VECTOR(struct disassembly *) queue;
};

// For the caller to free, or NULL if there is none.
char *find_nvdisasm(void);

// Does nothing for a key that it has had before.
void listings_request(struct listings *listings, struct cubin *cubin, const char *name,
                      uint64_t key);

// Stores what is ready, and starts what waits. Returns whether any is still to come.
bool listings_poll(struct listings *listings);
void listings_wait(struct listings *listings);
void listings_abandon(struct listings *listings);

// Wait first.
void listings_deinit(struct listings *listings);
