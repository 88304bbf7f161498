// Spreads intervals that may overlap in any way over lanes, each of which holds one at a time.
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct lane {
    uint64_t free_ns; // the end of its latest interval
    uint64_t track;   // the caller's; 0 at first
};

// All zeros is an empty set. Memory follows the most intervals that overlap, if they come roughly
// in order.
struct lanes {
    struct lane first;
    VECTOR(struct lane) others; // a heap, with the earliest free_ns on top
};

// The lane is valid until the next call. Its earlier intervals all ended by start_ns.
struct lane *lanes_take(struct lanes *lanes, uint64_t start_ns, uint64_t end_ns);

void lanes_deinit(struct lanes *lanes);
