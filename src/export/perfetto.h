// Perfetto's own format: a protocol buffer of track events, on CLOCK_BOOTTIME.
#pragma once

#include "export/export.h"

struct error *perfetto_export(const struct export_request *request, struct output *output,
                              struct export_result *ret);
