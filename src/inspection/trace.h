// What warps did, for --trace and --races. docs/inspect-trace.md describes the bytes, and
// report/inspect/warp_events.h decodes them.
//
// A warp's events are in the order in which it ran them. With --races, so are a block's. An event
// is taken just before its instruction, except for a barrier's release and an mbarrier's wait.
#pragma once

#include "inspection/records.h"
#include "inspection/settings.h"

// These numbers are stored in trails. warp_kinds, below, has each one's arguments.
enum warp_event_kind {
    WARP_GLOBAL,
    WARP_SHARED, // its addresses are offsets in shared memory, as are all that lie there
    WARP_LOCAL,
    WARP_REMOTE_SHARED, // of another block of the cluster
    WARP_MATRIX,        // ldmatrix and stmatrix: the first 8 lanes for each matrix name its rows
    WARP_ASYNC_SOURCE,  // what the WARP_ASYNC_COPY that follows reads; only with --trace
    WARP_ASYNC_COPY,    // cp.async, by its target
    WARP_ASYNC_COMMIT,
    WARP_ASYNC_WAIT,
    WARP_ASYNC_BARRIER,   // cp.async.mbarrier.arrive, by its mbarrier
    WARP_BARRIER,         // `threads` is 0 for the whole block
    WARP_BARRIER_RELEASE, // only with --races
    WARP_SYNCWARP,
    WARP_MBARRIER, // `action` is a warp_mbarrier_action, and `phase` the open one's parity, or 2
    WARP_CLUSTER_ARRIVE,
    WARP_CLUSTER_WAIT,
    WARP_SHUFFLE,
    WARP_CALL, // `target` is an address on the device
    WARP_RETURN,
    WARP_WGMMA,
    WARP_WGMMA_WAIT,
    WARP_WGMMA_FENCE,
    WARP_ASYNC_STORE,
    WARP_ASYNC_REDUCTION,
    WARP_BULK_LOAD,  // global to shared
    WARP_BULK_STORE, // shared to global
    WARP_BULK_SHARED,
    WARP_BULK_REDUCE_GLOBAL,
    WARP_BULK_REDUCE_SHARED,
    WARP_EXIT, // every thread is in one, whatever instructions are selected
    WARP_KIND_COUNT
};

enum warp_event_flags {
    WARP_READS = 1,
    WARP_WRITES = 2, // with WARP_READS, an atomic
    WARP_HAS_VALUES = 4,
    WARP_FLAG_LIMIT = 8,
};

// The Sanitizer API's numbers.
enum warp_mbarrier_action {
    MBARRIER_INIT = 1,
    MBARRIER_ARRIVE,
    MBARRIER_ARRIVE_DROP,
    MBARRIER_ARRIVE_NO_COMPLETE,
    MBARRIER_ARRIVE_DROP_NO_COMPLETE,
    MBARRIER_WAIT,
    MBARRIER_INVALIDATE,
    MBARRIER_ASYNC_ARRIVE,
    MBARRIER_ASYNC_ARRIVE_NO_INCREMENT,
};

enum {
    WARP_LANES = 32,
    WARP_MAX_ARGS = 6,
    WARP_MAX_ACCESS_BYTES = 32,
};

// An INSPECTION_TRACE record is a run of events. Each starts with a varint: these bits, and above
// them the number of its site, which is an instruction with a kind, flags and a size.
enum trace_change {
    TRACE_NEW_WARP = 1,
    TRACE_NEW_LANES = 2,
    TRACE_NEW_ARGS = 4,
    TRACE_SITE_SHIFT = 3,
    TRACE_MAX_SITES = 1024, // in one record
};

// An INSPECTION_TRACE_END record follows a launch's last event, and is one byte: 1 if all its
// threads were seen to exit, or else 0. A launch without one was cut short.

#ifndef __CUDACC__
struct warp_kind {
    const char *name;
    enum instruction_kind instruction;
    bool has_addresses;
    uint8_t arg_count;
    const char *args[WARP_MAX_ARGS];
};

// Lanes whose arguments differ get an event each.
static const struct warp_kind warp_kinds[WARP_KIND_COUNT] = {
    [WARP_GLOBAL] = { "global", INSTRUCTION_GLOBAL, true, 0, { 0 } },
    [WARP_SHARED] = { "shared", INSTRUCTION_SHARED, true, 0, { 0 } },
    [WARP_LOCAL] = { "local", INSTRUCTION_LOCAL, true, 0, { 0 } },
    [WARP_REMOTE_SHARED] = { "remote_shared", INSTRUCTION_SHARED, true, 0, { 0 } },
    [WARP_MATRIX] = { "matrix", INSTRUCTION_SHARED, true, 1, { "matrices" } },
    [WARP_ASYNC_SOURCE] = { "async_source", INSTRUCTION_COPY, true, 0, { 0 } },
    [WARP_ASYNC_COPY] = { "async_copy", INSTRUCTION_COPY, true, 0, { 0 } },
    [WARP_ASYNC_COMMIT] = { "async_commit", INSTRUCTION_COPY, false, 0, { 0 } },
    [WARP_ASYNC_WAIT] = { "async_wait", INSTRUCTION_COPY, false, 1, { "groups" } },
    [WARP_ASYNC_BARRIER] = { "async_barrier", INSTRUCTION_BARRIER, true, 1, { "phase" } },
    [WARP_BARRIER] = { "barrier", INSTRUCTION_BARRIER, false, 2, { "barrier", "threads" } },
    [WARP_BARRIER_RELEASE] = { "release", INSTRUCTION_BARRIER, false, 2, { "barrier", "threads" } },
    [WARP_SYNCWARP] = { "syncwarp", INSTRUCTION_BARRIER, false, 1, { "members" } },
    [WARP_MBARRIER] = { "mbarrier", INSTRUCTION_BARRIER, true, 3, { "action", "data", "phase" } },
    [WARP_CLUSTER_ARRIVE] = { "cluster_arrive", INSTRUCTION_BARRIER, false, 0, { 0 } },
    [WARP_CLUSTER_WAIT] = { "cluster_wait", INSTRUCTION_BARRIER, false, 0, { 0 } },
    [WARP_SHUFFLE] = { "shuffle", INSTRUCTION_SHUFFLE, false, 0, { 0 } },
    [WARP_CALL] = { "call", INSTRUCTION_CALL, false, 1, { "target" } },
    [WARP_RETURN] = { "return", INSTRUCTION_CALL, false, 0, { 0 } },
    [WARP_WGMMA] = { "wgmma",
                     INSTRUCTION_MATRIX,
                     false,
                     6,
                     { "a", "a_bytes", "b", "b_bytes", "commits", "members" } },
    [WARP_WGMMA_WAIT] = { "wgmma_wait", INSTRUCTION_MATRIX, false, 2, { "groups", "members" } },
    [WARP_WGMMA_FENCE] = { "wgmma_fence", INSTRUCTION_MATRIX, false, 1, { "members" } },
    [WARP_ASYNC_STORE] = { "async_store", INSTRUCTION_COPY, true, 1, { "mbarrier" } },
    [WARP_ASYNC_REDUCTION] = { "async_reduction", INSTRUCTION_COPY, true, 1, { "mbarrier" } },
    [WARP_BULK_LOAD] = { "bulk_load",
                         INSTRUCTION_COPY,
                         false,
                         6,
                         { "source", "target", "bytes", "mbarrier", "multicast", "phase" } },
    [WARP_BULK_STORE] = { "bulk_store",
                          INSTRUCTION_COPY,
                          false,
                          3,
                          { "source", "target", "bytes" } },
    [WARP_BULK_SHARED] = { "bulk_shared",
                           INSTRUCTION_COPY,
                           false,
                           4,
                           { "source", "target", "bytes", "mbarrier" } },
    [WARP_BULK_REDUCE_GLOBAL] = { "bulk_reduce_global",
                                  INSTRUCTION_COPY,
                                  false,
                                  3,
                                  { "source", "target", "bytes" } },
    [WARP_BULK_REDUCE_SHARED] = { "bulk_reduce_shared",
                                  INSTRUCTION_COPY,
                                  false,
                                  4,
                                  { "source", "target", "bytes", "mbarrier" } },
    [WARP_EXIT] = { "exit", INSTRUCTION_OTHER, false, 0, { 0 } },
};
#endif
