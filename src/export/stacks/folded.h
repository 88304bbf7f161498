#pragma once

#include "export/export.h"

struct error *folded_export(const struct export_request *request, struct output *output,
                            struct export_result *ret);
