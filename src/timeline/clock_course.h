// One clock's offset from the reference over time, within the bounds that meetings set.
#pragma once

#include "timeline/clock_map.h"
#include "timeline/job_clock.h"

enum {
    // By which a correction may miss the offsets, so as to have fewer corners.
    COURSE_TOLERANCE_NS = 2,
    // No message is this quick, and it covers that and all later rounding at both ends.
    MIN_TRANSIT_NS = 16,
};

// Each array has an item for every moment at which the clock came to a meeting or left one.
struct course {
    struct boot_clock *host;
    double max_drift;
    size_t count; // at least 1, for any of the functions here
    const uint64_t *times;
    const int64_t *least, *greatest;
    const float *least_slacks, *greatest_slacks; // guesses at how far each bound is from the truth
    int64_t *offsets;
};

enum clock_basis course_basis(const struct course *course);

// Sets the offsets to what they would best be, and the host's drift.
void course_draw(const struct course *course);

// Once the offsets are final: sets the host's uncertainties, and fills an empty map.
void course_finish(const struct course *course, struct clock_map *correction);
