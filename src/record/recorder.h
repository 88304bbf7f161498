// Turns what is in the rings into a trail. It knows nothing of the command. Not thread-safe.
#pragma once

#include "record/execs.h"
#include "record/hot.h"
#include "record/modules.h"
#include "record/sample_output.h"
#include "record/slow_ranges.h"
#include "record/work_output.h"
#include "record/workers.h"

struct tally {
    uint64_t calls, markers, api_calls;
};

struct recorder {
    struct arena *arena;
    struct sink *sink;
    struct names names;
    struct modules modules;
    struct execs execs;
    struct slow_ranges slow_ranges;
    struct hot hot;
    struct work_output work, pending;
    bool had_pending;
    struct sample_output samples;
    struct sampler *sampler;     // or NULL; see sampler_start()
    struct workers *workers;     // the caller's, or NULL
    struct inspector *inspector; // or NULL

    VECTOR(struct process *) processes;
    struct map processes_by_serial;
    VECTOR(struct thread *) threads; // oldest first
    struct map forks;                // an inheritance for each fork_id, until its child ends

    bool has_begun;         // the delay is over
    uint64_t settled_ticks; // every event before it has been drained
    uint64_t max_ticks;     // no event that is being drained can be later
    uint64_t flushed_ticks[2];
    // The caller's. The flight recorder's window stops sliding then, so that it keeps a crash.
    uint64_t command_end_ticks;

    uint32_t process_count, thread_count, device_count;
    uint64_t link_count;
    struct tally kept;
    uint64_t lost[LOSS_CAUSE_COUNT], written_lost[LOSS_CAUSE_COUNT];
};

// The door may be NULL.
void recorder_init(struct recorder *recorder, const struct record_options *options,
                   struct arena *arena, struct sink *sink, struct door *door);
void recorder_deinit(struct recorder *recorder);

// Ends the delay.
void recorder_begin(struct recorder *recorder);

// One round over every ring.
void recorder_drain(struct recorder *recorder);

// Writes out what has been drained. Unfinished work is shown once it has been so for two flushes,
// or at once with `all_pending`.
void recorder_flush(struct recorder *recorder, bool all_pending);

// Tells the processes to stop, drains them once more and ends them all.
void recorder_finish(struct recorder *recorder);
