// Sampled stacks, thread states and waits, on tracks beside each thread.
//
// Stacks are slices. Perfetto's own callstack samples are drawn as bare marks, which show a stack
// only when selected.
#pragma once

#include "export/export.h"
#include "export/perfetto_trace.h"

// Writes them as they are if their `count` is within `max_slices`, and otherwise thins them to fit
// and says so in the result. The count may be 0 if there is no limit.
struct error *write_sampled(struct trace *trace, struct timeline *timeline,
                            const struct timeline_selection *selection, uint64_t count,
                            uint64_t max_slices, struct export_result *result);
