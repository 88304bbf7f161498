// The recorder's share of OpenMP tracing, which needs the process's modules and their symbols.
#pragma once

#include "record/process.h"

// Says so if the new module is a runtime that tells tools nothing.
void openmp_meet_module(struct process *process, const struct module *module);

// Takes a WIRE_CODE_NAME: "omp parallel" becomes "omp parallel in solve at heat.c:42".
void openmp_take_name(struct process *process, uint64_t number, struct cursor *payload);
