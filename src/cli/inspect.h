// The steps of `inspect`, for a mode that runs the command more than once.
#pragma once

#include "cli/inspect_request.h"

// As record_command(), so only once in a process. It prints no closing report.
struct error *inspect_run(const struct inspect_request *request, int *ret_wait_status);

// Prints the report of the request's trail on stderr, unless the user wants none. Standard output
// leads there too from then on.
void inspect_show_report(const struct inspect_request *request);
