#include "runtime/counting.h"

#include "runtime/clock.h"
#include "runtime/process.h"

struct wire_counter no_counters[WIRE_MAX_BLOCKS * WIRE_COUNTERS_PER_BLOCK];
uint32_t counter_mask; // for the hooks

// Signals are blocked.
static void take_new_salt(void)
{
    process_lock();
    uint64_t ticks = clock_ticks();
    this_process.salt = wire_salt(this_process.generation, ticks);
    this_process.writer.ring->salt_ticks = ticks;
    process_unlock();
}

void counting_restart(void)
{
    if (!this_process.salt)
        return;
    uint64_t mask = signals_block();
    take_new_salt();
    signals_restore(mask);
}

void counting_find_table(struct thread *thread)
{
    struct wire_ring *ring = thread->writer.ring;
    if (!ring->wants_counters || thread->counters != no_counters)
        return;
    counter_mask = wire_counter_mask(session_layout.ring_blocks);
    thread->counters = wire_counters(ring, session_layout.ring_blocks);
    if (!this_process.salt)
        take_new_salt();
}
