// `report --api-calls`: every API call with its arguments, printed as the trail is read. A thread's
// calls come in the order in which they ended.
#pragma once

#include "report/view.h"

struct error *list_api_calls(struct timeline *timeline, const struct timeline_selection *selection,
                             const struct view_options *options, bool as_json);
