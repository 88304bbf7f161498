// One thread, as it is replayed over a batch of launches.
#pragma once

#include "report/gpu/analysis.h"

// What the thread was doing from `from_ns` until a launch.
struct question {
    uint64_t from_ns;
    struct launch *launch;
};

// The stretch that a sample speaks for.
struct sighting {
    uint64_t from_ns, to_ns;
    uint64_t call_ns; // the start of the API call that it was taken in, or 0
    uint32_t node;
    uint32_t wait; // the call that blocked, or TIMELINE_NONE
};

struct open_range {
    uint64_t start_ns, end_ns;
    uint32_t name;
};

struct pushed_ranges {
    const struct timeline_stack *stack;
    size_t depth;
};

// The calls that have kept the thread waiting for a device since it last launched anything.
struct device_wait {
    uint64_t length_ns, end_ns;
    uint64_t longest_ns; // the rest are of this one
    enum fault fault;
    uint32_t name;
    struct place place;
};

struct host_thread {
    struct analysis *analysis;
    uint32_t index;
    VECTOR(struct question) questions; // by their starts
    VECTOR(struct question) open;      // begun and not answered
    size_t next_question;
    uint64_t now_ns;
    uint64_t quiet_until_ns; // no question is open before this
    bool is_paused;

    const struct timeline_stack *calls;
    size_t depth;
    VECTOR(uint32_t) nodes; // of the outermost frames, as far as they have been needed
    uint32_t nodes_base;

    VECTOR(struct pushed_ranges) range_stacks;
    VECTOR(struct open_range) spans, open_spans;
    size_t next_span;
    uint32_t ranges_base, ranges_node;
    bool knows_ranges;

    VECTOR(struct sighting) sightings; // in time order
    size_t next_sighting, next_unmarked;
    bool is_sampled;

    const struct launch *last_launch;
    struct device_wait wait;
};

// Where the thread is, on top of the place that it works for.
struct place host_place(struct host_thread *thread, struct place base);

// Follows the spans up to a time, and returns when one next starts or ends.
uint64_t host_follow_spans(struct host_thread *thread, uint64_t time_ns);

// Answers the questions up to a time, before which the stacks did not change. Those at that very
// time wait for the launch itself, since a coarse clock may give its callers the same time.
void host_advance(struct host_thread *thread, uint64_t time_ns, bool is_launch);

// The innermost frame is an API call that ends now.
void host_end_call(struct host_thread *thread, uint64_t end_ns);

void host_add_sample(struct host_thread *thread, const struct timeline_sample *sample);
void host_sort_samples(struct host_thread *thread);

// While a question is open: the sighting that covers now, or NULL. Lowers *until_ns to when that
// changes.
const struct sighting *host_sighting(struct host_thread *thread, uint64_t *until_ns);

void host_mark_samples(struct host_thread *thread, uint64_t call_start_ns, uint64_t call_end_ns);

// Gives sampled stacks to the launches that no traced function made.
void host_place_by_samples(struct host_thread *thread);
