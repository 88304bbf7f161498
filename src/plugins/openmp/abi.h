// The part of OpenMP 5's tool interface that the plugin uses, so that it builds without a runtime
// that has one. tests/programs/openmp/layouts.c compares it with omp-tools.h.
#pragma once

#include <stdint.h>

enum openmp_event {
    OPENMP_THREAD_END = 2,
    OPENMP_PARALLEL_BEGIN = 3,
    OPENMP_PARALLEL_END = 4,
    OPENMP_TASK_CREATE = 5,
    OPENMP_TASK_SCHEDULE = 6,
    OPENMP_IMPLICIT_TASK = 7,
    OPENMP_SYNC_REGION_WAIT = 16,
};

enum {
    OPENMP_SET_ALWAYS = 5,
    OPENMP_SCOPE_BEGIN = 1,
    OPENMP_SCOPE_END = 2,
    OPENMP_TASK_IS_EXPLICIT = 4,
    OPENMP_PARALLEL_IS_LEAGUE = 0x40000000,
};

// All the others are barriers.
enum openmp_wait {
    OPENMP_TASKWAIT = 5,
    OPENMP_TASKGROUP = 6,
};

enum openmp_task_status {
    OPENMP_TASK_COMPLETE = 1,
    OPENMP_TASK_YIELD = 2,
    OPENMP_TASK_CANCEL = 3,
    OPENMP_TASK_DETACH = 4,
    OPENMP_TASK_SWITCH = 7,
};

// The tool's own word in each of the runtime's regions and tasks.
union openmp_data {
    uint64_t value;
    void *pointer;
};

typedef void (*openmp_function)(void);
typedef openmp_function openmp_lookup(const char *name);
typedef int openmp_set_callback(enum openmp_event event, openmp_function callback);

struct openmp_tool {
    int (*initialize)(openmp_lookup *lookup, int device, union openmp_data *data);
    void (*finalize)(union openmp_data *data);
    union openmp_data data;
};
