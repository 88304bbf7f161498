// What CPUs, threads and devices did in each of a fixed number of equal steps of time.
#pragma once

#include "export/html/content.h"

// Reads the profile's selection again, but for its calls. The result has a bounded size.
struct error *activity_read(struct timeline *timeline, const struct content *content, json_t **ret);
