// How the clocks of several hosts became the timeline's one.
#pragma once

#include "timeline/timeline.h"

#define UNCERTAINTY_UNKNOWN UINT64_MAX

enum clock_basis {
    BASIS_WALL,      // no message ties it to the reference
    BASIS_ONE_WAY,   // messages bound it on one side only
    BASIS_MESSAGES,  // they bound it on both
    BASIS_REFERENCE, // the others are measured against it
};

// The CLOCK_BOOTTIME of one boot of one host.
struct boot_clock {
    const char *host;
    uint64_t start_ns, end_ns; // of its trails
    enum clock_basis basis;
    int64_t shift_ns;      // what is added to its own time at start_ns
    int64_t wall_ahead_ns; // of the reference's wall clock then, by the messages
    double drift; // how much faster than the reference it runs: 1e-6 is one part per million
    // How far its times can be from the reference's: at any moment, and at half of its messages.
    uint64_t uncertainty_ns, typical_uncertainty_ns;
};

struct job_clock {
    struct boot_clock *hosts;
    size_t host_count;
    uint32_t *of_source;    // an index in `hosts`
    bool is_refined;        // timeline_refine_clock() has run
    bool is_sampled;        // it used only some of the messages
    bool is_contradictory;  // no clocks fit the messages, so those of the wall stand
    uint64_t meeting_count; // the messages and collectives between hosts that it used
    double max_drift;       // that the uncertainties allow for
};

static inline bool has_several_clocks(const struct timeline_catalog *catalog)
{
    return catalog->clock && catalog->clock->host_count > 1;
}

// A timeline opens with its hosts aligned by their wall clocks. This moves them so that no message
// arrives before it was sent, which changes times in the catalog. It reads the trails unless they
// share one clock, and gives the same result wherever it runs. A second call does nothing.
struct error *timeline_refine_clock(struct timeline *timeline);

// The worst of each figure over the hosts.
struct clock_quality {
    uint64_t uncertainty_ns, typical_uncertainty_ns; // of those that messages bound on both sides
    size_t unbounded_count;                          // the others, but for the reference
};

struct clock_quality job_clock_quality(const struct job_clock *clock);

// A sentence or two for people, for the caller to free. NULL if there is one clock.
char *job_clock_describe(const struct timeline_catalog *catalog);
