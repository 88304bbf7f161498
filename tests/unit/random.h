// Numbers that are the same in every run, for a given state.
#pragma once

#include <stdint.h>

static uint64_t random_state;

static inline uint64_t random_below(uint64_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return limit ? (random_state >> 24) % limit : 0;
}
