// A blocking probe waits for a message, which is then recorded with the receive that follows.
#pragma once

#include "report/stragglers/late_waits.h"

// A flag for each name, for the caller to free. NULL if the job made no such probe.
bool *list_probe_names(const struct timeline_catalog *catalog);

// Gives each wait whose id is 0 that of the first receive that its thread began from then on.
// It reorders the waits.
struct error *identify_probes(struct timeline *timeline, const struct timeline_selection *selection,
                              late_waits *waits);
