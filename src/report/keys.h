// The words by which data formats know these values. Scripts depend on them.
#pragma once

#include "timeline/timeline.h"

const char *ending_key(enum trail_ending ending);
const char *loss_cause_key(enum loss_cause cause);
const char *repair_kind_key(enum repair_kind kind);
