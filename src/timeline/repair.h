// Fits device work between what the host knows: it cannot start before its launch, nor end after
// the wait that covered it or the delivery of its record. docs/gpu.md gives the rules.
#pragma once

#include "timeline/timeline.h"

// The work carries its times as the device gave them, on the host's clock; 0 is unknown. Unfinished
// work has no end, and lasts until `latest_ns`.
struct bounded_work {
    struct timeline_work work;
    uint64_t earliest_ns, latest_ns; // earliest_ns <= latest_ns
};

// Holds back a fixed amount of work, some thousands of pieces, since later work can move it.
struct repairer;

// `emit` gets each piece of work exactly once. The catalog is for messages.
struct repairer *repairer_create(const struct timeline_catalog *catalog, enum device_times times,
                                 void (*emit)(void *context, const struct timeline_work *work),
                                 void *context);
void repairer_destroy(struct repairer *repairer);

// Copies the work and its arguments. Work may come somewhat out of order. Only TIMES_STRICT fails.
struct error *repairer_add(struct repairer *repairer, const struct bounded_work *work);

// Emits all that is held back.
struct error *repairer_finish(struct repairer *repairer);
