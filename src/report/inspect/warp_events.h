// Decodes what warps did, for the views of --trace and --races and for export. See
// inspection/trace.h for the kinds and their order.
#pragma once

#include "base/units.h"
#include "inspection/trace.h"
#include "timeline/inspection.h"

// It lasts only for the call that is given it.
struct warp_event {
    const struct inspected_launch *launch;
    const struct inspected_function *function; // the kernel, or one that it called
    uint32_t offset;
    enum warp_event_kind kind;
    unsigned flags;      // warp_event_flags
    uint32_t size_bytes; // for each lane; at most WARP_MAX_ACCESS_BYTES
    uint64_t block;      // x + grid[0] * (y + grid[1] * z); inside the grid
    uint32_t warp;       // inside the block
    uint32_t lanes;      // a bit for each that took part; never 0
    // If the kind has addresses, that of a lane which took part is base + lane_offsets[lane].
    uint64_t base;
    uint64_t lane_offsets[WARP_LANES];
    uint64_t shape; // a hash of `lanes` and their offsets, for caching by
    uint64_t args[WARP_MAX_ARGS];
    // With WARP_HAS_VALUES, size_bytes for each lane that took part, with no gaps.
    const uint8_t *values;
};

enum launch_ending {
    ENDS_WHOLE,
    ENDS_EARLY,   // the trail was cut or reached its size limit, or the kernel never ended
    ENDS_DAMAGED, // events may be missing from anywhere in it
};

struct warp_visitor {
    unsigned modes; // launches that were inspected with none of these are skipped
    void *context;
    void (*event)(void *context, const struct warp_event *event);
    // May be NULL. Called once for each launch, after its events.
    void (*launch_end)(void *context, const struct inspected_launch *launch,
                       enum launch_ending ending);
};

// Events of different blocks and launches interleave.
void warp_events_read(struct inspection *inspection, const struct warp_visitor *visitor);

static inline uint64_t warp_event_address(const struct warp_event *event, unsigned lane)
{
    return event->base + event->lane_offsets[lane];
}

// The kind, and whether it loads, stores or does both.
static inline unsigned warp_activity(const struct warp_event *event)
{
    return event->kind * 4 + (event->flags & (WARP_READS | WARP_WRITES));
}

// "global_load", "shared_atomic", "barrier"
struct short_text warp_activity_name(unsigned activity);

struct block_index {
    uint32_t x, y, z;
};

// The blockIdx of an event's block.
struct block_index block_index(const struct inspected_launch *launch, uint64_t block);
