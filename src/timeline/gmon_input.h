// Lets gmon files stand in for trails.
#pragma once

#include "timeline/timeline.h"

// As timeline_open_job(), but the paths may instead be an executable and gmon files that it wrote,
// in any order. Those become one trail in memory, with a process for each file.
struct error *timeline_open_any(const char *const *paths, size_t path_count,
                                const struct rank_set *ranks, struct timeline **ret);
