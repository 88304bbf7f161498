// A timeline in full detail.
#pragma once

#include "export/perfetto_trace.h"

struct error *write_detail(struct trace *trace, struct timeline *timeline,
                           const struct timeline_selection *selection);
