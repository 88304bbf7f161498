// The profile's stragglers, as text and as JSON.
#pragma once

#include "report/json_writer.h"
#include "report/view.h"

// Which rank it is and what it was doing, for the caller to free. There must be one.
char *describe_worst_straggler(const struct view *view);

// For the summary: the finding if there is one, or how to look for it in a large job.
void print_straggler_finding(const struct view *view);

void print_stragglers(const struct view *view);
void write_stragglers(struct json_writer *writer, const struct view *view);
