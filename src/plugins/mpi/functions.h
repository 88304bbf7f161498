// The stand-ins for the functions of function_list.h.
#pragma once

#include "plugins/mpi/call.h"

// Finds the real ones.
void functions_bind(const struct module *library);

// NULL unless it is in the list.
const struct function *function_named(const char *name);
