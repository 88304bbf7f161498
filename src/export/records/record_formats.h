// The formats that have a record for each event.
#pragma once

#include "export/export.h"

struct error *csv_export(const struct export_request *request, struct output *output,
                         struct export_result *ret);
struct error *ndjson_export(const struct export_request *request, struct output *output,
                            struct export_result *ret);
struct error *sqlite_export(const struct export_request *request, struct output *output,
                            struct export_result *ret);
