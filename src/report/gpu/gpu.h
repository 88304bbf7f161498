// What each device did, why it was idle, and which code launched its work. docs/gpu-report.md
// defines the terms.
#pragma once

#include "report/json_writer.h"
#include "report/view.h"

enum phase {
    PHASE_STEADY,
    PHASE_STARTUP,
    PHASE_TAIL,
    PHASE_COUNT
};

// Where these overlap, the first counts.
enum activity {
    ACTIVITY_COMPUTING,
    ACTIVITY_COMMUNICATING,
    ACTIVITY_COPYING,
    ACTIVITY_COUNT
};

enum cause {
    CAUSE_FUNCTION,
    CAUSE_RANGE,
    CAUSE_SAMPLED,
    CAUSE_UNTRACED, // named for the work that followed, if any did
    CAUSE_OFF_CPU,  // likewise
    CAUSE_API_CALL,
    CAUSE_WAIT,
    CAUSE_RECORDER,
    CAUSE_PAUSED,
    CAUSE_LAUNCH,
    CAUSE_QUEUED,
    CAUSE_COUNT
};

enum fault {
    FAULT_SLOW_STAGE,
    FAULT_LAUNCH_BOUND,
    FAULT_SYNC,
    FAULT_PAGEABLE,
    FAULT_ALLOCATION,
    FAULT_COUNT,
    FAULT_NONE = FAULT_COUNT
};

// In all of these, a name may be TIMELINE_NONE.
struct idle_cause {
    enum phase phase;
    enum cause cause;
    uint32_t name;
    uint64_t idle_ns;
};

struct finding {
    uint32_t device;
    enum fault fault;
    enum cause stage; // what `name` is, for a slow stage
    uint32_t name;    // the stage, the API call or the operation with the most time
    uint32_t caller;  // the innermost function or range around that
    uint64_t count, stake_ns;
};

struct transfer {
    uint32_t name;
    bool is_pageable;
    uint64_t count, size_bytes, total_ns;
};

struct spread {
    uint64_t count, least, most;
    double sum;
};

struct stretch {
    uint64_t from_ns, to_ns, operations;
};

enum {
    MEMORY_STEPS = 50
};

struct memory_use {
    bool is_known;
    bool is_sensed;  // it is a sensor's figure for the whole GPU, with no count of allocations
    bool is_partial; // calls are missing, from a pause or from before the trail began
    uint64_t allocations, peak_bytes, peak_ns, end_bytes;
    uint64_t step_bytes[MEMORY_STEPS]; // the most in each equal part of the device's time
};

struct gpu_device {
    uint64_t from_ns, to_ns; // its process's part of the window
    size_t source;
    uint64_t operations;
    uint64_t busy_ns[ACTIVITY_COUNT], idle_ns[PHASE_COUNT];
    uint64_t paused_ns; // of the steady idle time
    struct spread latency_ns, queue_depth;
    struct stretch launch_bound; // the longest
    struct memory_use memory;
    VECTOR(struct transfer) transfers; // longest first
    VECTOR(struct idle_cause) causes;  // by phase, then longest first
};

// All but the idle time of start-up and of the tail.
static inline uint64_t gpu_working_ns(const struct gpu_device *device)
{
    return device->to_ns - device->from_ns - device->idle_ns[PHASE_STARTUP] -
           device->idle_ns[PHASE_TAIL];
}

struct gpu_cost {
    uint64_t kernels, kernel_ns, copies, copy_ns;
    uint64_t idle_ns; // in the steady state
};

// A function or a range. Recursion counts once in the total.
struct launcher {
    struct gpu_cost self, total;
};

struct gpu_report {
    struct gpu_device *devices; // as in the catalog
    size_t device_count;
    struct launcher *launchers; // for each name
    struct gpu_cost all, sampled;
    struct gpu_cost unattributed;    // in no function and no range
    VECTOR(struct finding) findings; // most at stake first
    bool is_estimate;                // a limit was passed
};

// Reads the profile's selection again. Deinit the result after an error too.
struct error *gpu_read(struct timeline *timeline, const struct profile *profile,
                       struct gpu_report *ret);
void gpu_report_deinit(struct gpu_report *report);

// Whether gpu_read() has work to look at, and so little that nobody would notice the wait.
bool gpu_is_quick(struct timeline *timeline, const struct profile *profile);

// These show view->profile->gpu.
void gpu_print_text(const struct view *view);
void gpu_print_csv(const struct view *view);
void gpu_write_json(struct json_writer *writer, const struct view *view);

// The summary's line for the top finding, if there is one.
void gpu_print_top_finding(const struct view *view);
