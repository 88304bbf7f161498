// Shrinks a set that makes a test fail, in about log2(count) trials for each item that is left.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum trial {
    TRIAL_PASSED,
    TRIAL_FAILED,
    TRIAL_REFUSED, // there will be no more
};

// `chosen` has a flag for each item, all set. They must fail, and none must pass. It is left
// as a set that was seen to fail, from which no single item can be taken. Of items that would do
// equally well, the earliest stays. False if a trial was refused before that.
bool reduce(bool *chosen, size_t count, enum trial (*try)(void *context, const bool *chosen),
            void *context);
