// The stubs through which a module calls functions of other modules. All zeros is an empty set.
#pragma once

#include "base/map.h"
#include "symbols/address_ranges.h"

#include <gelf.h>

struct plt {
    struct address_ranges entries; // each item is the address of the entry's slot, or 0
    struct map targets;            // from a slot to a linker name
};

// `elf` must outlive it.
void plt_read(struct plt *plt, Elf *elf);
void plt_deinit(struct plt *plt);

// The linker's name for what the entry at this address leads to: "" if that is not known, and NULL
// if there is no entry.
const char *plt_find(const struct plt *plt, uint64_t address, uint64_t *ret_start);
