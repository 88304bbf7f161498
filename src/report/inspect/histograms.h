// Counts each warp's events by what they are. Memory follows the warps that are running.
#pragma once

#include "report/inspect/warp_events.h"

struct bin {
    unsigned activity; // see warp_activity()
    uint64_t count;
};

// By activity. Free it with vector_deinit().
typedef VECTOR(struct bin) histogram;

void histogram_add(histogram *bins, unsigned activity, uint64_t count);

struct warp_histogram {
    const struct inspected_launch *launch;
    uint64_t block;
    uint32_t warp;
    uint32_t exited_lanes;
    histogram bins; // without exits
};

struct histogram_visitor {
    void *context;
    // Once for each warp: when its last lane exits, or else after all events.
    void (*warp)(void *context, const struct warp_histogram *warp);
    // These may be NULL.
    void (*event)(void *context, const struct warp_event *event);
    void (*launch_end)(void *context, const struct inspected_launch *launch,
                       enum launch_ending ending);
};

void histograms_read(struct inspection *inspection, const struct histogram_visitor *visitor);
