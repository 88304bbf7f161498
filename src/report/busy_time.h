// The length of a union of intervals that come roughly in order, in bounded memory.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    // The result is exact unless an interval begins before this many separate ones that came first.
    BUSY_TIME_LOOKBACK = 1 << 17
};

struct busy_interval {
    uint64_t start_ns, end_ns;
};

struct busy_time {
    uint64_t total_ns; // after busy_time_finish()
    bool is_estimate;

    VECTOR(struct busy_interval) recent;
    bool is_unsorted;
    // Before `settled_ns`, all that is remembered is how busy each bucket of time was.
    uint64_t settled_ns, from_ns, bucket_ns;
    uint64_t *buckets;
};

// Intervals are expected between these times, but may lie outside.
void busy_time_init(struct busy_time *busy, uint64_t from_ns, uint64_t to_ns);
void busy_time_add(struct busy_time *busy, uint64_t start_ns, uint64_t end_ns);

// Sets the total and frees the rest.
void busy_time_finish(struct busy_time *busy);
