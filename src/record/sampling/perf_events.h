// The kernel's side of sampling: a clock event and its ring on each CPU.
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct perf_ring {
    int fd, cpu;
    struct perf_event_mmap_page *page; // the data follows it
};

struct perf_events {
    struct perf_event_attr attributes;
    size_t ring_bytes; // a power of 2
    VECTOR(struct perf_ring) rings;
    VECTOR(int) attached;
};

// With `follows_children`, the events cover whatever this thread starts, from its exec() on.
// Otherwise they cover nothing until perf_events_attach(). The error is a clause that says why
// perf events are refused. Call perf_events_close() even then.
struct error *perf_events_open(struct perf_events *events, uint64_t period_ns,
                               bool follows_children);
void perf_events_close(struct perf_events *events);

// Covers a running thread, and whatever it starts from now on. Returns 0 or an errno value.
int perf_events_attach(struct perf_events *events, uint32_t tid);

// How many records found their ring full, or 0 before Linux 6.0.
uint64_t perf_events_lost(const struct perf_events *events);

// NULL if we may sample. Otherwise a clause that says why not, with the errno_value.
struct error *perf_events_probe(bool *ret_samples_kernel);
