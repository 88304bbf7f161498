// The part of the report that every mode has: the kernels, their launches and who made them.
#pragma once

#include "report/inspect/inspect.h"

// The fields at the head of the report.
void print_inspected(const struct inspect_report *report);

void print_launches(const struct inspect_report *report);
void write_launches(const struct inspect_report *report, struct json_writer *writer);
void print_launches_csv(const struct inspect_report *report);
