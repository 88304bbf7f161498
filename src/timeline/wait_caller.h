// Who waited: the nearest frame that is the program's own, and not the C or C++ library's.
#pragma once

#include "timeline/timeline.h"

// The frame that made the blocking call if none is the program's own, and NULL if there is none.
const struct sample_frame *wait_caller(const struct timeline_catalog *catalog,
                                       const struct timeline_sample *wait);
