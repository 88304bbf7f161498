// What `inspect --trace` recorded, as lines of NDJSON. They have lists of lanes, which no table's
// column holds, so they are apart from the other records.
#pragma once

#include "export/export.h"

// Returns how many lines it wrote. A launch is kept whole if it began in the selection.
uint64_t write_warp_lines(const struct export_request *request, struct output *output);
