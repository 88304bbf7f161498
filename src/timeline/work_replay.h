// Plays chunks of device work and spans to a visitor, repaired and clipped to the pass's window.
#pragma once

#include "timeline/repair.h"
#include "timeline/source.h"

// Start from { pass, catalog, times }.
struct work_replay {
    const struct pass *pass;
    const struct timeline_catalog *catalog;
    enum device_times times;
    struct repairer *repairer;
};

// Notes the damage if the chunk is malformed. Only TIMES_STRICT fails.
struct error *work_replay_chunk(struct work_replay *replay, const struct chunk *chunk,
                                struct cursor columns[static CHUNK_MAX_COLUMNS]);

// Plays what the repair held back, unless there has been an error, which it passes on.
struct error *work_replay_finish(struct work_replay *replay, struct error *error);
