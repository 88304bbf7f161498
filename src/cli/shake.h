// The search of --shake for delays that make the command fail, and their reduction.
#pragma once

#include "cli/inspect_request.h"

// In place of inspect_run(). The trail and the status are those of the last run that failed, or
// else of the last of all. A failing pattern is saved beside the trail. It tells the user how it
// goes.
struct error *shake_search(struct inspect_request *request, int *ret_wait_status);
