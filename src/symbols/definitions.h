// Where functions are defined, by DWARF. A unit is read when one of its functions is first wanted.
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

struct definitions;

// `dwarf` must outlive the result.
struct definitions *definitions_create(Dwarf *dwarf);
void definitions_destroy(struct definitions *definitions);

// The source file of the function, or piece of one, that starts exactly here. NULL if it is not
// known. The caller frees it.
char *definitions_find(struct definitions *definitions, uint64_t start, uint32_t *ret_line);
