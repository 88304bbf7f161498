// A module's unwind tables, which outlast stripping. All zeros is an empty one.
#pragma once

#include "symbols/address_ranges.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct eh_frame {
    Dwarf_CFI *tables; // or NULL
    Elf *elf;
    Elf_Data *data;
    uint64_t address;
    struct address_ranges functions; // empty until the first is wanted
    bool has_functions;
};

// `elf` must outlive it.
void eh_frame_read(struct eh_frame *eh_frame, Elf *elf);
void eh_frame_deinit(struct eh_frame *eh_frame);

// Where the function that holds the address starts. False if the tables have none there.
bool eh_frame_function(struct eh_frame *eh_frame, uint64_t address, uint64_t *ret_start);
