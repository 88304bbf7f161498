// What a stack can be weighed by.
#pragma once

#include <stdbool.h>

enum stack_family {
    FAMILY_CALLS, // traced functions, API calls and stalls
    FAMILY_GPU,
    FAMILY_SAMPLES,
    FAMILY_RANGES,
    FAMILY_WAITS,
    FAMILY_COUNT
};

struct metric {
    const char *name;
    enum stack_family family;
    bool is_time; // in nanoseconds, or else a count
};

enum {
    METRIC_COUNT = 2 * FAMILY_COUNT
};

// In the order in which they are tried as the default.
extern const struct metric metrics[METRIC_COUNT];

// NULL if there is none.
const struct metric *metric_named(const char *name);
