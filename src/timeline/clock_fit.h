// Corrects clocks so that nobody leaves a meeting before all have come.
#pragma once

#include "timeline/clock_map.h"
#include "timeline/job_clock.h"
#include "timeline/meetings.h"

// Takes each host's start and end, and sets its basis, drift and uncertainties, and what the job's
// clock says of the fit. Replaces one map for each host, from its times to the corrected ones.
void clock_fit(const struct meetings *meetings, struct job_clock *clock,
               struct clock_map *corrections);
