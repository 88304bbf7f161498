// Functions whose calls were not all timed, through `record --hot` or plain -pg, and how far their
// figures can be trusted.
#pragma once

#include "base/map.h"
#include "timeline/timeline.h"

// All zeros is an empty one.
struct counted_calls {
    struct map arcs;  // calls, by arc_key()
    bool is_estimate; // the window cuts a stretch of counts
};

static inline uint64_t arc_key(uint32_t caller, uint32_t callee)
{
    return (uint64_t)caller << 32 | (callee + 1);
}

struct profile;

// The timeline's `count` callback, for a profile.
void untimed_take_count(void *context, const struct timeline_count *count);

// Adds the counted calls to the names and to the arcs, whose positions plus 1 the map has.
void untimed_add_up(struct profile *profile, struct map *arc_numbers);

enum certainty {
    FIGURE_EXACT,
    FIGURE_ESTIMATE,
    FIGURE_PARTIAL,
    FIGURE_UNKNOWN
};

struct certainties {
    enum certainty calls, times;
};

// For the name's own row and the arcs into it, or else for its nodes in the tree, which has no
// place for a call that was only counted.
struct certainties certainties_of(const struct profile *profile, uint32_t name, bool in_tree);

struct exactness {
    bool calls, times;
};

// For a row that a script reads without the summary: nothing is exact if events are missing.
struct exactness exactness_of(const struct profile *profile, uint32_t name, bool in_tree);

// "time", "count", "off" or "pg".
const char *timing_key(const struct timeline_catalog *catalog, uint32_t name);
