// How the clocks of a job's hosts were aligned. Each says nothing if there is one clock.
#pragma once

#include "report/json_writer.h"

void print_clocks(size_t width, const struct timeline_catalog *catalog);
void write_clocks(struct json_writer *writer, const struct timeline_catalog *catalog);
