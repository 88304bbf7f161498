// Finds the call paths that have the most time, from short windows all over a timeline. A small
// tree that starts with those is nearly as quick to fill as none, and its figures are still exact.
#pragma once

#include "report/call_paths.h"

// Reads a small part of the selection. Deinit the result after an error too.
struct error *scout_paths(struct timeline *timeline, const struct timeline_selection *selection,
                          struct call_paths *ret);
