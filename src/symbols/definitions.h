// Where functions are defined, and what source an address comes from, by DWARF. A unit is read when
// one of its functions is first wanted.
#pragma once

#include "base/vector.h"

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct definitions;

// `dwarf` must outlive the result.
struct definitions *definitions_create(Dwarf *dwarf);
void definitions_destroy(struct definitions *definitions);

// The source file of the function, or piece of one, that starts exactly here. NULL if it is not
// known. The caller frees it.
char *definitions_find(struct definitions *definitions, uint64_t start, uint32_t *ret_line);

// The size of the unit that a look at this address would read. 0 if that has been done.
uint64_t definitions_unread_bytes(const struct definitions *definitions, uint64_t address);

// Roughly what the units that have been read take up, here and in libdw.
size_t definitions_bytes(const struct definitions *definitions);

// The function that holds an address, or a copy of another that was inlined there. A file is NULL
// if it is not known.
struct scope {
    char *file; // what it is running or calling from
    uint32_t line;
    // The rest is for an inlined copy.
    char *linker_name; // or its plain name, or NULL
    uint64_t own_code; // where its out-of-line copy starts, or 0
    char *defining_file;
    uint32_t defining_line;
};

// Outermost first.
typedef VECTOR(struct scope) scope_list;

// Appends at least one. `start` is that of the function, or piece of one, that holds the address.
void definitions_scopes(struct definitions *definitions, uint64_t start, uint64_t address,
                        scope_list *ret);
void scope_list_deinit(scope_list *scopes);
