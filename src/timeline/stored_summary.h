// The summary that ends a rank's trail. The timeline stores it, and report/job/ knows what it says.
#pragma once

#include "base/bytes.h"
#include "timeline/timeline.h"

struct stored_summary {
    struct cursor bytes; // none unless the trail has a summary, and no sign of damage
    size_t name_count;   // above each of the trail's own ids
    struct source *source;
};

void stored_summary_open(const struct timeline_source *source, struct stored_summary *ret);

// One that was not sound counts as a damaged chunk.
void stored_summary_close(struct stored_summary *summary, bool was_sound);

// The timeline's name for an id of the trail's, or TIMELINE_NONE.
uint32_t stored_summary_name(const struct stored_summary *summary, uint64_t id);

// It does nothing if the summary is too large for a chunk, or for a `max_size_bytes` other than 0.
struct error *stored_summary_append(const struct timeline_source *source,
                                    const byte_buffer *summary, uint64_t max_size_bytes);
