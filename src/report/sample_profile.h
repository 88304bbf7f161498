// What samples, waits and thread times add up to. Memory follows names, lines, threads and the
// capped tree, never samples.
#pragma once

#include "timeline/sample_tree.h"

// In each of these three, recursion counts once in the total.
struct sampled_name {
    struct sample_weight weight;
    uint64_t last_sample; // that added to its total
    bool was_inlined, was_called, was_waiting;
};

struct sampled_arc {
    uint32_t caller, callee;
    struct sample_weight weight; // the callee's, under this caller
};

struct sampled_line {
    struct sample_frame frame;
    struct sample_weight weight;
    uint64_t last_sample;
};

// A copy of one sample or wait.
struct kept_sample {
    enum sample_kind kind;
    uint32_t flags, thread;
    uint64_t start_ns, end_ns, object;
    VECTOR(struct sample_frame) frames; // innermost first
};

// One thread's waits in one call, made by one caller.
struct wait_site {
    uint32_t call;
    struct sample_frame caller; // as in the longest wait; its name may be TIMELINE_NONE
    uint64_t count, unfinished, total_ns, longest_ns;
    struct kept_sample longest;
};

struct thread_time {
    uint64_t running_ns, queued_ns, blocked_ns;
};

static inline uint64_t thread_time_total(const struct thread_time *time)
{
    return time->running_ns + time->queued_ns + time->blocked_ns;
}

struct sampled_thread {
    struct thread_time time;
    uint64_t samples;
    uint64_t timed_until_ns;
    // Its latest wait. A record with a count of 0 may continue it.
    uint64_t wait_number, wait_start_ns, wait_end_ns;
    bool is_waiting;
    // With `stacks`: the wait that it was in at the end, or else its last sample. It has no frames
    // if the thread had neither, or had ended.
    struct kept_sample last;
};

struct sample_request {
    size_t max_tree_nodes; // 0 for no tree
    bool arcs, lines, stacks;
};

struct sample_profile {
    uint64_t count, whole, in_kernel, running_ns; // of samples
    uint64_t wait_count, wait_ns;
    struct thread_time time; // of all threads
    struct sampled_name *names;
    struct sampled_thread *threads;
    struct sample_tree tree;
    VECTOR(struct sampled_arc) arcs;
    VECTOR(struct sampled_line) lines;
    VECTOR(struct wait_site) waits;

    const struct timeline_catalog *catalog;
    struct sample_request request;
    uint64_t window_end_ns; // or 0
    uint64_t sample_number;
    struct map arc_numbers, line_numbers, wait_numbers; // each plus 1
};

void sample_profile_init(struct sample_profile *samples, const struct timeline_catalog *catalog,
                         const struct timeline_selection *selection, struct sample_request request);
void sample_profile_add(struct sample_profile *samples, const struct timeline_sample *sample);
void sample_profile_finish(struct sample_profile *samples);
void sample_profile_deinit(struct sample_profile *samples);

// The end of the window, or of the thread's process if that is earlier.
uint64_t sample_profile_end_ns(const struct sample_profile *samples, uint32_t thread);
