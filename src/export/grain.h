// How coarse an overview must be to fit its budget. One pass bounds the size of the overview at
// every grain at once.
#pragma once

#include "timeline/timeline.h"

enum {
    // A summary gathers what starts within one cell, which is this many doublings of the grain.
    CELL_DOUBLINGS = 2
};

struct grain {
    unsigned log2_ns;      // what is shorter is merged
    bool keeps_unfinished; // short unfinished calls stay too: they show where a program died
};

struct census {
    uint64_t slice_count; // of a full export
    uint64_t fewest;      // the bound at the coarsest grain, which follows the number of tracks
    struct grain grain;   // the finest that fits, if `fewest` does
};

struct error *take_census(struct timeline *timeline, const struct timeline_selection *selection,
                          uint64_t max_slices, struct census *ret);
