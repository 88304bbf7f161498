// Without perf events, finds the threads of each process that has a ring, and their times, in
// /proc.
#pragma once

#include "record/sampling/census.h"

// All zeros is due at once.
struct polling {
    uint64_t due_ticks;
};

// Call it in every round. It looks less often the more threads there are.
void polling_run(struct polling *polling, const struct time_keeper *keeper, uint64_t ticks);

// Both add the ring's writer to the census. NULL if /proc does not know it by the ring's numbers.
struct image *polling_meet_process(struct census *census, const struct ring *ring);
struct task *polling_meet_thread(struct census *census, const struct ring *ring);
