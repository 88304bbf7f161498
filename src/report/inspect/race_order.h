// What happens before what in one block of a kernel, as vector clocks.
//
// An *agent* makes accesses in order, and stamps them with rising numbers. Each warp is one. So are
// its cp.async copies, which it does not see until it waits for them, and so are the bulk copies
// that complete on one mbarrier. A warp's clock has the last stamp of each agent that it has seen.
//
// Call these in an order in which the block could have run. Warps must be below the block's count.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RACE_MAX_WARPS = 32,
    RACE_BARRIERS = 16,
    RACE_MAX_MBARRIERS = 256,
    RACE_MAX_BULK_AGENTS = 64,
    RACE_MAX_AGENTS = 2 * RACE_MAX_WARPS + RACE_MAX_BULK_AGENTS,
};

struct race_time {
    uint32_t agent, stamp;
};

struct race_order;

// `threads` is from 1 to 32 * RACE_MAX_WARPS.
struct race_order *race_order_create(uint32_t threads);
void race_order_destroy(struct race_order *order);

// These are indexed by agent, and stay valid. What is at or below the floor, every warp has seen.
const uint32_t *race_order_clock(const struct race_order *order, uint32_t warp);
const uint32_t *race_order_floor(const struct race_order *order);

// The time of an ordinary access.
struct race_time race_order_now(const struct race_order *order, uint32_t warp);

// Returns whether the block has ended.
bool race_order_exit(struct race_order *order, uint32_t warp, uint32_t lanes);

// The two halves of bar.sync. 0 threads are all. The second returns false if the barrier opened
// short of its count: then bar.arrive made up the rest.
void race_order_sync(struct race_order *order, uint32_t warp, uint32_t lanes, uint32_t barrier,
                     uint32_t threads);
bool race_order_release(struct race_order *order, uint32_t warp, uint32_t lanes, uint32_t barrier);

// The warp's next step may be bar.arrive, at any of a set of barriers.
void race_order_arrive(struct race_order *order, uint32_t warp, uint16_t barriers);

struct race_time race_order_copy(struct race_order *order, uint32_t warp);
void race_order_commit(struct race_order *order, uint32_t warp);
void race_order_wait_groups(struct race_order *order, uint32_t warp, uint32_t pending);

// An mbarrier as a warp found it: before arriving or copying, or after waiting. So no arrivals need
// counting, which is as well, since the expected count cannot be had.
struct race_phase {
    uint32_t address;
    bool parity; // of the phase that was open
};

// These return false, and do nothing, for an mbarrier that was not initialised or is one too many.
bool race_mbarrier_init(struct race_order *order, uint32_t address);
bool race_mbarrier_arrive(struct race_order *order, uint32_t warp, struct race_phase phase,
                          bool awaits_copies);
bool race_mbarrier_waited(struct race_order *order, uint32_t warp, struct race_phase phase);
bool race_mbarrier_bulk_copy(struct race_order *order, struct race_phase phase,
                             struct race_time *ret);
