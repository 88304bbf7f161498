// Inside the timeline: functions that one trail has with their source file and another without, as
// when a rank lacked the debug data or was killed before it had read them.
#pragma once

#include "timeline/source.h"

// Gives each the name that has the file, if its module has just one such. Call it once all the
// sources are open.
void unplaced_names_join(struct catalog *catalog, struct source *sources, size_t source_count);
