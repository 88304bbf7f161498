// Turns a timeline into records. Memory follows names, threads and open calls.
#pragma once

#include "export/export.h"
#include "export/records/record.h"

// The record lasts only for the call.
typedef void record_sink(void *context, const struct record *record);

// Processes, threads and devices come first, then the events, then what only reading can tell.
// Counts the records in `result`.
struct error *walk_records(const struct export_request *request, record_sink *sink, void *context,
                           struct export_result *result);
