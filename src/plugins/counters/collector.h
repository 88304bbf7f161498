// A way to measure what runs in a CUDA context.
#pragma once

#include "plugins/counters/library.h"
#include "plugins/counters/tally.h"

// Calls for one context never overlap. Those that fail have told the user why, and nothing but
// destroy() follows them.
struct collector {
    enum inspection_kind kind;
    // Returns what the others are given, or NULL.
    void *(*create)(CUcontext context, uint32_t device);
    // Before the context's first graph is instantiated. NULL if that needs nothing.
    bool (*expect_graph)(void *state);
    // Around a launch. The context is idle at both.
    bool (*begin)(void *state);
    bool (*end)(void *state, struct tally *tally);
    // When the context is about to be destroyed.
    void (*destroy)(void *state);
};

extern const struct collector sass_metrics, pc_sampling;
