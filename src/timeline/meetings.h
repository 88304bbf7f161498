// What messages prove about clocks. A message, or a collective that needs all its ranks, is a
// meeting: there is a moment by which all had come to it, and none had left. A sender only comes,
// and a receiver only leaves.
#pragma once

#include "base/vector.h"
#include "timeline/timeline.h"

// The part that the ranks on one clock had in a meeting.
struct attendance {
    uint64_t id;
    uint64_t came_ns, left_ns; // the last to come and the first to leave, or 0 if none did
    uint32_t clock;
    float lingered_ns;   // a guess at how long after the moment that one left
    uint32_t commonness; // see priority_of()
};

// Start with all zeros but for max_count. Past that count it keeps a sample of whole meetings.
struct meetings {
    size_t max_count;
    VECTOR(struct attendance) all;
    struct map places; // in `all`, plus 1
    unsigned halvings; // of the share that is kept
};

void meetings_add(struct meetings *meetings, uint64_t id, uint32_t clock,
                  const struct timeline_message *message);
void meetings_deinit(struct meetings *meetings);
