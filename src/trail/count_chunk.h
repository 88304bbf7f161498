// CHUNK_COUNTS: calls that were counted but not timed. Each stretch of one thread's time has its
// bounds in the first column, its arcs in the second, and their calls in the third.
#pragma once

#include "base/bytes.h"
#include "trail/format.h"

#define COUNT_NO_CALLER UINT32_MAX

struct count_stretch {
    uint32_t thread;
    uint32_t arc_count; // that follow
    uint64_t start_ticks, end_ticks;
};

struct stored_count {
    uint32_t caller, callee; // names
    uint64_t calls;
};

// All zeros is an empty one.
struct count_chunk {
    byte_buffer columns[CHUNK_MAX_COLUMNS];
    struct chunk_header header; // its kind, time range and number of arcs
};

void count_chunk_put(struct count_chunk *chunk, const struct count_stretch *stretch,
                     const struct stored_count *arcs);
size_t count_chunk_bytes(const struct count_chunk *chunk);
// Leaves it empty.
void count_chunk_deinit(struct count_chunk *chunk);

// Both are false at the end, or once a column has failed.
bool count_chunk_get_stretch(struct cursor columns[static CHUNK_MAX_COLUMNS],
                             struct count_stretch *ret);
bool count_chunk_get_arc(struct cursor columns[static CHUNK_MAX_COLUMNS], struct stored_count *ret);
