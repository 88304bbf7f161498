// The accesses to one block's shared memory that a later access could still race with. For each
// byte it keeps the last one by each agent at each site, which is enough to find every pair of
// sites that race.
#pragma once

#include "base/map.h"
#include "report/inspect/race_order.h"

enum race_kind {
    RACE_READ,
    RACE_WRITE,
    RACE_ATOMIC
};

struct race_access {
    uint32_t site; // the caller's name for a place in the code, which has one kind
    enum race_kind kind;
    uint32_t warp;
    struct race_time time;
    const uint32_t *addresses;
    uint32_t count, size_bytes; // of the addresses, and at each
};

struct race_conflict {
    uint32_t site, warp; // of the earlier access
    uint32_t address;
};

// All zeros but for the last three members is an empty one.
struct race_shadow {
    struct map lines;
    size_t size_bytes;
    const struct race_order *order;
    // May be called several times for one pair of accesses.
    void (*on_conflict)(void *context, const struct race_access *, struct race_conflict);
    void *context;
};

enum {
    RACE_MAX_MARKS = 4096
};

// Returns false if it was checked but not kept, since 128 bytes have RACE_MAX_MARKS accesses.
bool race_shadow_access(struct race_shadow *shadow, const struct race_access *access);
void race_shadow_deinit(struct race_shadow *shadow);
