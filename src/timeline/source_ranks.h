// Inside the timeline: gives the processes of one file their ranks.
#pragma once

#include "timeline/source.h"
#include "trail/catalog.h"

// Start from { source, catalog }.
struct source_ranks {
    struct source *source;
    struct catalog *catalog;
    struct map workers; // ranks, by the process's id plus 1
    uint32_t worker_count;
};

// An ENTRY_JOB or an ENTRY_WORKER.
void source_ranks_take(struct source_ranks *ranks, const struct entry *entry);

// Once the file's processes are all known, with their times.
void source_ranks_finish(struct source_ranks *ranks);
