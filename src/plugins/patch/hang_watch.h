// Decides from a board whether a launch has stopped making progress. It calls no driver, whose
// locks the program may hold for as long as its kernel hangs. Not thread-safe.
//
// Progress is a block that starts, a thread that exits, or a warp that has news.
#pragma once

#include "plugins/patch/hang_board.h"

#include <stdbool.h>

struct hang_watch;

struct hang_finding {
    uint32_t launch;
    bool is_over; // it has moved since its last finding, and only stalled_ns is set
    enum hang_verdict verdict;
    uint64_t stalled_ns;
    uint32_t warp_counts[HANG_STATES];
};

struct hang_listener {
    // A stall is found once, or twice if it was unclear at first.
    void (*found)(void *context, const struct hang_finding *finding);
    // Follows a finding that is not over. The warp lacks its places, which are `pcs`.
    void (*warp)(void *context, struct hang_warp warp, const uint64_t *pcs);
    void (*done)(void *context, const struct hang_finding *finding);
    void *context;
};

// NULL if there is no memory. Destroy it with free().
struct hang_watch *hang_watch_create(const volatile struct hang_board *board, uint64_t timeout_ns);

// Call it several times in each timeout.
void hang_watch_look(struct hang_watch *watch, uint64_t now_ns,
                     const struct hang_listener *listener);

// Whether the launch has a finding that is not over.
bool hang_watch_has_found(const struct hang_watch *watch, uint32_t launch);
