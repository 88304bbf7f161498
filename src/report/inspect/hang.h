// The view of --hang: what each warp of a stalled launch was doing.
#pragma once

#include "report/inspect/inspect.h"

extern const struct inspect_view hang_view;
