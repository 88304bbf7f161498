// Turns samples into a flame chart, thread times into states, and waits into slices.
#pragma once

#include "timeline/timeline.h"

enum sampled_kind {
    SAMPLED_FRAME,
    SAMPLED_STATE,
    SAMPLED_WAIT
};

struct sampled_slice {
    enum sampled_kind kind;
    uint32_t thread;
    uint64_t start_ns, end_ns;
    uint64_t count; // of samples or waits

    size_t level;              // of a frame, from 0
    struct sample_frame frame; // or a wait's call

    const char *state; // "running", "mostly blocked"...
    uint64_t running_ns, queued_ns;

    // If it stands for several waits, the call, caller and object are the longest one's.
    struct sample_frame caller; // its name may be TIMELINE_NONE
    uint64_t waited_ns, object;
    bool is_unfinished;
};

// A thread's slices of one kind nest, and come in time order.
struct sampled_sink {
    void *context;
    // A frame's end and count are not yet known.
    void (*begin)(void *context, const struct sampled_slice *slice);
    void (*end)(void *context, const struct sampled_slice *slice); // optional
};

// With a grain, one sample stands for all that a thread had in that much time, and shorter states
// and waits merge. Counts and times still add up to the same. With 0, nothing is thinned.
struct error *read_sampled_slices(struct timeline *timeline,
                                  const struct timeline_selection *selection, uint64_t grain_ns,
                                  const struct sampled_sink *sink);

struct error *count_sampled_slices(struct timeline *timeline,
                                   const struct timeline_selection *selection, uint64_t grain_ns,
                                   uint64_t *ret);

// A fine power of two at which there are at most `max_slices`, or 0 if there is none.
struct error *fit_sampled_slices(struct timeline *timeline,
                                 const struct timeline_selection *selection, uint64_t max_slices,
                                 uint64_t *ret_grain_ns);
