// --hang's records, which are these structs in little-endian order.
//
// INSPECTION_HANG is a hang_stall. Arrays of hang_warp follow it as INSPECTION_HANG_WARPS. If the
// launch moves again or ends, INSPECTION_HANG_OVER has the length of the stall: a uint64_t, in ns.
#pragma once

#include <stdint.h>

enum hang_verdict {
    HANG_STUCK,   // every warp polls or waits, or all of one block's wait for each other
    HANG_UNCLEAR, // what can be seen stands still, but some warps may be computing
    HANG_VERDICTS,
};

struct hang_stall {
    uint64_t stalled_ns;
    uint32_t verdict;
    uint32_t ends_process;
};

enum hang_state {
    HANG_POLLING,   // repeats reads that give the same values
    HANG_REPEATING, // repeats writes or barriers, and no read
    HANG_WAITING,
    HANG_UNSEEN, // runs no patched instruction
    HANG_EXITED,
    HANG_STATES,
};

enum hang_wait {
    HANG_WAIT_BARRIER,
    HANG_WAIT_WARP,
    HANG_WAIT_CLUSTER,
    HANG_WAITS,
};

enum {
    HANG_PLACES = 3
};

struct hang_place {
    uint32_t function, offset;
};

// A warp of a resident block. If only some of its lanes wait, those have an entry of their own.
struct hang_warp {
    uint32_t block[3];
    uint8_t warp, state, place_count;
    uint8_t wait, barrier; // of a waiting warp, as are the next two
    uint8_t some_lanes;    // how many wait, or 0 if all that have not exited do
    uint16_t thread_count; // that the barrier expects, or 0 for the whole block
    // The reads of a polling warp; where one waits or left; or else an instruction that it has run.
    struct hang_place places[HANG_PLACES];
};
