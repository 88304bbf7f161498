// Fills a job's profile a trail at a time: from its summary where that will do, or else from its
// events.
#pragma once

#include "report/profile.h"

// For profile_read(), in place of its one pass.
struct error *job_gather(struct timeline *timeline, struct profile *profile);

// Appends its summary to the timeline's one trail, unless that is not complete, or would then be
// above a `max_size_bytes` other than 0.
struct error *job_leave_summary(struct timeline *timeline, uint64_t max_size_bytes);
