// A set of a job's ranks, as people type and read it: "0,4-7".
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_JOB_SIZE = 1 << 24
};

struct rank_run {
    uint32_t first, last;
};

// All zeros is an empty one.
struct rank_set {
    VECTOR(struct rank_run) runs; // in order, and apart
};

// Adds the ranks in the text. `option` names the flag in errors.
struct error *rank_set_parse(const char *option, const char *text, struct rank_set *set);

// Quickest in ascending order.
void rank_set_add_run(struct rank_set *set, uint32_t first, uint32_t last);

static inline void rank_set_add(struct rank_set *set, uint32_t rank)
{
    rank_set_add_run(set, rank, rank);
}

bool rank_set_has(const struct rank_set *set, uint32_t rank);
uint64_t rank_set_count(const struct rank_set *set);

// With "..." for all but the first `max_runs` runs. The caller frees it.
char *rank_set_text(const struct rank_set *set, size_t max_runs);

void rank_set_deinit(struct rank_set *set);

// Reads the digits at *text, and moves past them. False if there are none, or no job is that large.
bool take_rank(const char **text, uint32_t *ret);
