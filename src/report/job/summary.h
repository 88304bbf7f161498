// A trail's summary: all that its events add to a flat profile, in a form that adds up the same.
#pragma once

#include "report/profile.h"
#include "timeline/stored_summary.h"

// The paths of all summaries so far, by caller and name. All zeros is an empty one.
struct summarized_paths {
    VECTOR(struct call_path) paths;
    struct map numbers; // each plus 1
};

void summarized_paths_deinit(struct summarized_paths *summarized);

// The profile has read the timeline's one trail, and is not finished. False if it has a name that
// the trail lacks.
bool summary_put(struct profile *profile, struct shares *shares, byte_buffer *out);

// Adds the trail's summary to the last three. False if it has none that can be used.
bool summary_take(const struct timeline_source *source, struct profile *profile,
                  struct summarized_paths *summarized, struct shares *shares);
