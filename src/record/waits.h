// The waits of one process for its devices, kept to find the first that covered a piece of work.
#pragma once

#include "base/map.h"

// All zeros is an empty one.
struct waits {
    struct map by_queue;
};

// What was enqueued by `covers_ticks` had finished at `end_ticks`. The stream may be
// WIRE_ANY_STREAM.
void waits_add(struct waits *waits, uint32_t context, uint32_t stream, uint64_t covers_ticks,
               uint64_t end_ticks);

// The earliest end of a wait that covers work enqueued at that time, or UINT64_MAX.
uint64_t waits_first_end(const struct waits *waits, uint32_t context, uint32_t stream,
                         uint64_t enqueued_ticks);

void waits_deinit(struct waits *waits);
