// The view of --shake: where a run was delayed, and how it ended.
#pragma once

#include "report/inspect/inspect.h"

extern const struct inspect_view shake_view;
