// Which parts of messages belong together.
#pragma once

#include "timeline/timeline.h"

// The same for a send and its receive, and for all parts of a collective. 0 if a rank is unknown.
uint64_t message_id(const struct timeline_catalog *catalog, const struct timeline_message *message);

// Whether these are the trails of one job. If two have the same rank, they are of different runs,
// whose messages would be taken for each other's.
bool messages_can_match(const struct timeline_catalog *catalog);

// TIMELINE_NONE outside a job.
static inline uint32_t rank_of_thread(const struct timeline_catalog *catalog, uint32_t thread)
{
    const struct timeline_process *process = &catalog->processes[catalog->threads[thread].process];
    return process->has_rank ? process->rank : TIMELINE_NONE;
}
