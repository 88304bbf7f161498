// Sensors as counter tracks, under their process or at the top for the machine.
#pragma once

#include "export/perfetto_trace.h"

// Writes at most `max_values`. To fit, it merges readings, and then leaves out the shortest tracks.
void write_sensors(struct trace *trace, struct timeline *timeline,
                   const struct timeline_selection *selection, uint64_t max_values);
