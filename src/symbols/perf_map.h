// The text of a perf-PID.map, in which a JIT compiler names its code: a line of START SIZE NAME for
// each function, with the numbers in hex. All zeros is an empty one.
#pragma once

#include "base/bytes.h"
#include "base/map.h"

struct jit_function {
    uint64_t start, size;
    uint32_t name_offset;
    uint32_t earlier[2]; // the next in the buckets of its first and last byte, plus 1
    uint32_t name_id;    // the caller's own, 0 at first
};

struct perf_map {
    VECTOR(struct jit_function) functions;
    byte_buffer names;
    // By a power of 16 that is above the function's size, and an address divided by that, to the
    // latest function there, plus 1. So no function is in more than two.
    struct map buckets;
    uint32_t scales; // a bit for each power in use
    byte_buffer unfinished_line;
    uint64_t line_count, first_bad_line; // 0 if there is none
};

// Takes the next bytes of the file, which may end in mid-line. The total must be under 4 GB.
void perf_map_add(struct perf_map *map, const char *text, size_t size);
void perf_map_deinit(struct perf_map *map);

// The last that was listed for the address, since code is moved and replaced. NULL if there is
// none.
struct jit_function *perf_map_find(const struct perf_map *map, uint64_t address);

static inline const char *perf_map_name(const struct perf_map *map,
                                        const struct jit_function *function)
{
    return (const char *)map->names.items + function->name_offset;
}
