// The state that the steps of gpu_read() share. One pass sweeps each device's work in time order,
// which yields launches. Whenever a batch of those is full, the threads that made them are replayed
// over that batch's time alone.
#pragma once

#include "report/gpu/ledger.h"
#include "report/gpu/vocabulary.h"

enum {
    // Work or a pause between launches is short below this, and then costs about what a launch
    // does.
    SHORT_NS = 100000,
    STORM_OPERATIONS = 100,
};

// An API call, with the work that it enqueued and the idle time that this work ended. A call whose
// work is mixed with others' has several. The tail has one with no work.
struct launch {
    uint64_t launch_ns;
    uint64_t idle_from_ns;   // the device had nothing to do from here until launch_ns
    uint64_t latency_ns;     // and then waited this long for the work to start
    uint64_t arriving_ns;    // or for work that had been launched just before
    uint64_t queued_ns;      // or was idle though the work had been launched long before
    uint64_t unexplained_ns; // or was idle before work whose launch is unknown
    uint64_t pageable_ns;    // nothing but this copy ran
    uint64_t end_ns;
    struct gpu_cost cost;
    uint32_t device, name;
    uint32_t thread;
    uint32_t owner;    // that a helper thread seems to work for, or TIMELINE_NONE
    uint32_t captured; // the path of ranges at its graph's capture, or NODE_ROOT
    enum phase phase;
    bool is_continued;    // the same call has had work just before
    bool is_short;        // its work is one short operation
    bool is_launch_bound; // and followed the work before it after a short pause, or none
    bool is_pageable, is_to_host;
    bool is_handed_over; // the idle time is the owner's, since the helper had yet to begin

    // The rest comes from the threads.
    bool has_delegator; // `base` is a function that waited for it, and not just the owner's place
    struct place owner_place, base, place;
    enum fault fault; // that the wait before it had, or FAULT_NONE
    uint32_t fault_name;
    struct place fault_place;
};

typedef void launch_visitor(void *context, const struct ledger *ledger,
                            const struct launch *launch);

// gpu_read(), which also shows each launch once its place is known. All its work has its name.
struct error *gpu_read_launches(struct timeline *timeline, const struct profile *profile,
                                launch_visitor *visit, void *context, struct gpu_report *ret);

struct analysis {
    launch_visitor *visit; // or NULL
    void *context;
    struct timeline *timeline;
    const struct timeline_catalog *catalog;
    const struct profile *profile;
    struct gpu_report *report;
    enum role *roles; // for each name
    bool has_ranges;
    struct ledger ledger;
    VECTOR(struct launch) launches;
    uint64_t batch_from_ns, batch_to_ns;
};

// Fills in the devices' own figures, and calls charge_launches() for each batch.
struct error *sweep_devices(struct analysis *analysis);

// Enters the batch in the ledger, and empties it.
struct error *charge_launches(struct analysis *analysis);

// Fills in the devices' memory, once they are swept.
struct error *follow_memory(struct analysis *analysis);

// Turns the ledger into the report's launchers, causes and findings.
void draw_conclusions(struct analysis *analysis);
