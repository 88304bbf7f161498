// The report as one web page that needs no other file. page/ has its source.
#pragma once

#include "export/export.h"

struct error *html_export(const struct export_request *request, struct output *output,
                          struct export_result *ret);
