// Systems of limits on differences between unknowns, solved as shortest paths.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

// With either sign, a value that nothing bounds. All others, and all limits, lie between the two.
#define UNBOUNDED (INT64_C(1) << 62)

// values[to] <= values[from] + limit
struct constraint {
    uint32_t from, to;
    int64_t limit;
    float slack; // by which the true values are guessed to keep within it
};

struct constraints {
    VECTOR(struct constraint) all;
    uint32_t value_count;
};

// Each moves the values one way, as little as satisfies every constraint. False if nothing does, or
// if it takes hundreds of steps for each constraint. Unless `slacks` is NULL, each value that
// moves gets there the sum of those of the constraints that moved it.
bool constraints_lower(const struct constraints *constraints, int64_t *values, float *slacks);
bool constraints_raise(const struct constraints *constraints, int64_t *values, float *slacks);
