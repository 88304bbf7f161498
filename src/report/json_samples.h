// The members of a JSON report that come from samples, waits and thread times.
#pragma once

#include "report/json_writer.h"
#include "report/view.h"

void write_samples(struct json_writer *writer, const struct view *view);

// Adds to a row of `threads`.
void set_thread_samples(json_t *row, const struct sampled_thread *thread);
