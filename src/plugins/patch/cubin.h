// The functions in a cubin, from its symbol table.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Visits the kernels, and the device functions that have a section of their own. Names point into
// the cubin. False if it is not an ELF file with symbols.
bool cubin_visit_functions(const char *cubin, size_t size_bytes,
                           void (*visit)(void *context, const char *name, bool is_kernel),
                           void *context);
