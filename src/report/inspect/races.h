// The view of --races.
#pragma once

#include "report/inspect/inspect.h"

extern const struct inspect_view races_view;
