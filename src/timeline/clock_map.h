// Maps one clock onto another through moments that were read on both: a straight line between each
// two, continued past the ends. That follows period, offset and drift, and never runs backwards.
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct clock_pair {
    uint64_t from, to;
};

enum {
    CLOCK_SLOPE_BITS = 40
};

// It holds for steps from `from` that are less than `length`.
struct clock_line {
    uint64_t from, length, to, slope;
};

static inline uint64_t clock_line_convert(const struct clock_line *line, uint64_t step)
{
    // Shifted so that the result is the product's upper half, which costs one instruction.
    return line->to +
           (uint64_t)((unsigned __int128)(step << (64 - CLOCK_SLOPE_BITS)) * line->slope >> 64);
}

// All zeros is the identity.
struct clock_map {
    VECTOR(struct clock_pair) pairs;
    struct clock_line line; // the last one used
};

// Keeps about one pair in each `min_step` of the target clock, since a short line magnifies the
// error of its ends. Ignores a pair that does not follow the last one on both clocks.
void clock_map_add(struct clock_map *map, struct clock_pair pair, uint64_t min_step);
// Joins a short last line to the one before it.
void clock_map_finish(struct clock_map *map, uint64_t min_step);
void clock_map_deinit(struct clock_map *map);

uint64_t clock_map_search(struct clock_map *map, uint64_t from);

// The result is from 1 to 2^62, so that it is never taken for unknown and sums do not overflow.
static inline uint64_t clock_map_convert(struct clock_map *map, uint64_t from)
{
    uint64_t step = from - map->line.from;
    if (__builtin_expect(step >= map->line.length, 0))
        return clock_map_search(map, from);
    return clock_line_convert(&map->line, step);
}
