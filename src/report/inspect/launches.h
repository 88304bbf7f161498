// The part of the report that every mode has: the kernels, their launches and who made them.
#pragma once

#include "report/inspect/inspect.h"

// What `info` says too.
void print_inspected(size_t width, const struct inspection *inspection);
void write_inspected(const struct inspection *inspection, struct json_writer *writer);

void print_missing_lines(const struct inspect_report *report);

void print_launches(const struct inspect_report *report);
void write_launches(const struct inspect_report *report, struct json_writer *writer);
void print_launches_csv(const struct inspect_report *report);
