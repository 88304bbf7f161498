// gprof's gmon.out.
#pragma once

#include "export/export.h"

struct error *gmon_export(const struct export_request *request, struct output *output,
                          struct export_result *ret);
