// The counters of one call that launched kernels, on their way from CUPTI to the trail.
#pragma once

#include "inspection/counters.h"
#include "plugins/inspect/inspect.h"

struct kernel_launch {
    const char *name;
    struct inspect_launch launch; // its number is 0 if it is not selected
};

struct tallied_function;

// All zeros is an empty one.
struct tally {
    void *tree; // for tsearch()
    struct tallied_function *functions, *last_used;
};

// Copies the name.
void tally_add(struct tally *tally, uint32_t checksum, const char *name, struct counters_row row);

// Announces the selected launches, of which there is one at least, and emits their counters.
void tally_emit(struct tally *tally, enum inspection_kind kind,
                const struct kernel_launch *launches, size_t count);
void tally_deinit(struct tally *tally);
