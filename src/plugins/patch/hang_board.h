// What --hang's patches and its watcher share. Each resident block holds a slot, so the size does
// not depend on the grid.
//
// The board is pinned host memory that the device only writes, 16 bytes at a time. Each such part
// starts with the serial number of the block that wrote it, so nothing is cleared between blocks.
#pragma once

#include "inspection/hang.h"

enum {
    HANG_SLOTS = 8192, // an H100 holds 4,224 blocks
    HANG_WARPS = 32,   // in a block
    HANG_REMEMBERED = 16,
    HANG_TABLE_ALIGNMENT = 1 << 16,
};

// Program counters have their low 32 bits only.
struct hang_warp_notes {
    struct {
        uint32_t serial;
        uint32_t news;  // accesses that differed from the last HANG_REMEMBERED different ones
        uint32_t beats; // all events
        uint32_t pc;
    } activity;
    struct {
        uint32_t serial;
        uint32_t pcs[HANG_PLACES]; // of the reads repeated since the last news; 0 ends them
    } loop;
    struct {
        uint32_t serial, lanes, pc;
        uint32_t barrier; // from hang_barrier()
    } wait;
    struct {
        uint32_t serial, lanes, pc, unused;
    } exit;
};

struct hang_block_notes {
    struct {
        uint32_t serial, launch, x;
        uint16_t y, z;
    } place;
    struct {
        uint32_t serial, thread_count;
        uint64_t entry_pc;
    } code;
    struct {
        uint32_t serial, unused[3];
    } end;
};

struct hang_board {
    struct hang_block_notes blocks[HANG_SLOTS];
    struct hang_warp_notes warps[HANG_SLOTS][HANG_WARPS];
    uint32_t overflow; // changes while a block that found no slot runs
    uint32_t probed;   // the host's own
};

// The rest is in device memory, and the host only zeroes it and sets `board`.
struct hang_history {
    uint32_t seen[HANG_REMEMBERED];
    uint32_t news, beats, told_at, furthest_pc;
    uint32_t loop_pcs[HANG_PLACES], waiting_lanes;
    uint32_t exited_lanes, unused[7];
};

struct hang_slot {
    uint64_t key;
    uint32_t serial, live_threads;
};

struct hang_table {
    struct hang_history warps[HANG_SLOTS][HANG_WARPS];
    struct hang_slot slots[HANG_SLOTS];
    // By the slot that a block tries first.
    uint32_t locks[HANG_SLOTS], displaced[HANG_SLOTS];
    struct hang_board *board;
};

#define hang_barrier(wait, index, thread_count) ((wait) << 24 | (index) << 16 | (thread_count))

// The patches' one argument holds the table and the launch, so a launch needs no memory of its own,
// and nobody has to wait for its end.
static inline void *hang_argument(const struct hang_table *table, uint32_t launch)
{
    return (void *)((uint64_t)(launch & INT32_MAX) << 32 | (uintptr_t)table / HANG_TABLE_ALIGNMENT);
}
