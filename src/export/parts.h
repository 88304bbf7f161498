// Where a split export cuts its selection.
#pragma once

#include "base/vector.h"
#include "export/export.h"

// The times at which one part ends and the next starts, in order. Free it with vector_deinit().
typedef VECTOR(uint64_t) cut_list;

struct error *plan_cuts(const struct export_request *request, cut_list *ret);
