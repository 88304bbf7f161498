// All that a report says, from one pass over a timeline. Memory follows names, threads and the
// capped tree, never events.
#pragma once

#include "report/busy_time.h"
#include "report/call_paths.h"
#include "report/end_state.h"
#include "report/job/figures.h"
#include "report/resources.h"
#include "report/sample_profile.h"
#include "report/untimed.h"

// Recursion counts once in total_ns.
struct totals {
    uint64_t calls, unfinished, total_ns, self_ns, size_bytes;
};

// A call that goes through an API call, such as a callback, has the function beneath as its caller.
struct arc {
    uint32_t caller, callee; // names; the caller is TIMELINE_NONE at the bottom of a stack
    struct totals totals;    // the callee's, in these calls
};

struct thread_use {
    uint64_t first_ns, last_ns; // of its events
    uint64_t frames, instants;
    uint64_t stall_ns;
    uint64_t time_ns, overhead_ns; // the second is an estimate, and never above the first
};

struct device_use {
    struct busy_time busy;
    uint64_t available_ns; // how long its process ran in the window
    uint64_t operations;
};

struct repair_count {
    uint64_t count, largest_ns;
    uint32_t largest_name;
};

struct overhead {
    uint64_t events, event_cost_ps, stall_ns;
    uint64_t total_ns, thread_ns;
    uint32_t worst_thread; // with the most overhead, or TIMELINE_NONE
};

struct profile_request {
    size_t max_tree_nodes;            // 0 for no tree
    const struct call_paths *scouted; // NULL, or from scout_paths(); only for profile_read()
    bool stacks;
    bool sampled_arcs, sampled_lines;
};

struct profile {
    struct call_paths paths;
    struct thread_use *threads;
    struct totals *names;
    struct device_use *devices;
    struct totals kinds[NAME_KIND_COUNT];
    VECTOR(struct arc) arcs;
    struct counted_calls counted;
    struct repair_count repairs[REPAIR_KIND_COUNT];
    struct overhead overhead;
    struct end_state end;
    const struct gpu_report *gpu;         // NULL, or the caller's from gpu_read()
    const struct stragglers *stragglers;  // NULL, or the caller's from stragglers_read()
    const struct inspect_report *inspect; // NULL, or the caller's
    resource_list resources;
    struct sample_profile samples;
    struct job_figures job;
    struct shares *shares; // of the job's trail that is being read, or NULL

    const struct timeline_catalog *catalog;
    struct timeline_selection selection;
    struct profile_request request;
    uint64_t from_ns, to_ns; // the window, within the trail
    bool is_complete;
};

// The profile refers to the timeline and to the selection's threads. Deinit it after an error too.
struct error *profile_read(struct timeline *timeline, const struct timeline_selection *selection,
                           struct profile_request request, struct profile *ret);
void profile_deinit(struct profile *profile);

// The first steps of profile_read(), for report/job/.
void profile_init(struct profile *profile, const struct timeline_catalog *catalog,
                  const struct timeline_selection *selection, struct profile_request request);
struct timeline_visitor profile_visitor(struct profile *profile);

static inline bool totals_are_empty(const struct totals *totals)
{
    return !totals->calls && !totals->total_ns && !totals->self_ns && !totals->unfinished;
}
