// Begins to sample a process that is already running. It is never stopped or signalled.
#pragma once

#include "record/sampling/census.h"

struct attached_thread {
    uint32_t tid;
    uint64_t ticks;
    struct proc_thread was;
};

// All zeros is an empty one.
struct attachment {
    uint32_t pid;
    VECTOR(struct attached_thread) threads;
};

// Says why not, if the pid is no process that could be sampled.
struct error *attach_check(uint32_t pid);

struct error *attach_to(uint32_t pid, struct perf_events *events, struct perf_queue *queue,
                        struct attachment *ret);

// Adds the process and the threads that it had.
void attachment_enter(const struct attachment *attachment, struct census *census);
