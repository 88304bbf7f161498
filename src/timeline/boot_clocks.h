// Inside the timeline: which trails share a clock, and moving them together.
#pragma once

#include "timeline/job_clock.h"
#include "timeline/source.h"

struct open_sources {
    struct source *items;
    size_t count;
    struct catalog *catalog;
    struct timeline_catalog *shown; // whose start and end are set here
};

// Finds the clocks, and aligns them by their wall clocks. It reads nothing.
void boot_clocks_init(struct job_clock *clock, struct open_sources sources);
void boot_clocks_deinit(struct job_clock *clock);

// Takes a map for each host, from its present times to new ones.
void boot_clocks_move(struct job_clock *clock, struct open_sources sources,
                      struct clock_map *corrections);

// The work of timeline_refine_clock().
struct error *boot_clocks_refine(struct job_clock *clock, struct open_sources sources,
                                 struct timeline *timeline);
