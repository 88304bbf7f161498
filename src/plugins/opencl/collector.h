// Holds the event of each enqueued command until the flusher finds it finished, and then reports
// its times. Thread-safe.
#pragma once

#include "plugins/opencl/queues.h"

struct command {
    struct queue *queue;
    cl_event event;
    uint64_t before_ns, after_ns; // around the call that enqueued it, by devices_host_ns()
    struct plugin_work work;      // without its times
    struct command *next;
};

typedef cl_int profiling_function(cl_event, cl_profiling_info, size_t, void *, size_t *);
void collector_init(profiling_function *get_profiling_info);

// Call it when the process has a queue. It may be called again.
void collector_start(void);

// Takes over one reference to the event.
void collector_add(const struct command *command);
