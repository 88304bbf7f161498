// Turns the running totals of the recorded processes into readings.
//
// When a process waits for a child, the kernel adds the child's totals to its own. The meter takes
// off what it has already shown for the child. So nothing counts twice, and what a process used
// after its last reading, or in a life too short for one, goes to the process that waited for it.
#pragma once

#include "record/sensors/poller.h"
#include "record/sensors/process_usage.h"

#include <pthread.h>

struct meter_news {
    uint32_t pid;
    uint64_t ticks; // when it started or ended
    bool has_ended;
    struct usage usage; // at its end
};

typedef VECTOR(struct meter_news) meter_news_list;

// Start from { .lock = PTHREAD_MUTEX_INITIALIZER }.
struct process_meter {
    // What a process that started earlier had used by its first reading is left out.
    uint64_t from_ticks;
    // They all come from the kernel. Otherwise only our descendants are read.
    bool trusts_pids;
    // A child's peak includes ours at the time that we started it.
    uint64_t own_peak_bytes;
    VECTOR(struct metered *) processes; // oldest first
    struct map by_pid;

    // For any thread.
    _Atomic bool has_run;
    _Atomic unsigned gpu_vendors;
    pthread_mutex_t lock;
    meter_news_list news;
};

// From any thread. A start may be told many times. An end must be told before the reaping.
void process_meter_tell(struct process_meter *meter, const struct meter_news *news);

void process_meter_read(struct process_meter *meter, struct round *round);
void process_meter_deinit(struct process_meter *meter);
