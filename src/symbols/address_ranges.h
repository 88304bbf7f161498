// Finds the ranges that hold an address, among ranges that may overlap. All zeros is an empty set.
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct address_range {
    uint64_t start, end;
    uint64_t reach; // the greatest end so far, in sorted order
    size_t item;    // the caller's own
};

struct address_ranges {
    VECTOR(struct address_range) all;
};

// Ignores an empty range. Add them all, sort once, then search.
void address_ranges_add(struct address_ranges *ranges, uint64_t start, uint64_t end, size_t item);
void address_ranges_sort(struct address_ranges *ranges);
void address_ranges_deinit(struct address_ranges *ranges);

// The ranges that hold the address, latest start first: the first after NULL, and NULL at the end.
const struct address_range *address_ranges_next(const struct address_ranges *ranges,
                                                uint64_t address,
                                                const struct address_range *previous);
