// A timeline too large for Perfetto's UI, drawn with fewer slices: long ones stay as they are, and
// runs of short ones become summaries.
#pragma once

#include "export/grain.h"
#include "export/perfetto_trace.h"

struct error *write_overview(struct trace *trace, struct timeline *timeline,
                             const struct timeline_selection *selection,
                             const struct census *census);
