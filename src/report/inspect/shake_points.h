// The delay points of a --shake run: those that it reached, and those that its pattern listed in
// kernels that it launched, since a run that crashes may not report them.
#pragma once

#include "inspection/shake.h"
#include "timeline/inspection.h"

struct delay_point {
    const struct inspected_function *kernel;
    uint32_t offset;
    enum shake_point_kind kind; // SHAKE_POINT_KINDS if it is not known to have been reached
};

// Of the first file from --shake, and of any with the same settings, as a job's other ranks have.
struct delay_points {
    uint64_t seed, longest_delay_ns;
    bool has_failed, has_ended;      // the command of any of those files, and of all
    size_t other_file_count;         // from --shake, but with other settings
    VECTOR(struct delay_point) list; // by kernel, then offset
};

struct delay_points *delay_points_read(struct inspection *inspection);
void delay_points_destroy(struct delay_points *points);
