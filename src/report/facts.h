// What `report` and `info` both say in words about a trail, from its catalog alone.
#pragma once

#include "timeline/timeline.h"

// "exited with status 0 after 1.20 s", for the caller to free.
char *describe_ending(const struct timeline_source *source);

// "2026-01-31T12:00:00Z" in UTC, or "2026-01-31 13:00:00 +0100" in local time.
struct date_text {
    char text[48];
};
struct date_text format_date(int64_t unix_ns, bool utc);

uint64_t count_lost(const struct timeline_catalog *catalog);

// Events were lost, or a chunk is damaged.
bool has_gaps(const struct timeline_catalog *catalog);

void print_losses(size_t width, const struct timeline_catalog *catalog);

// Prints at most `limit` of them.
void print_notices(size_t width, const struct timeline_catalog *catalog, size_t limit);
