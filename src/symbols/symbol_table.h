// The functions of one ELF symbol table. All zeros is an empty one.
#pragma once

#include "symbols/address_ranges.h"

#include <gelf.h>
#include <stdbool.h>

struct symbol_table {
    Elf *elf;
    Elf_Data *symbols;
    size_t names_section;
    struct address_ranges functions; // each item is an index into `symbols`
};

// Reads all of the table of this type. False if it has no functions. `elf` must outlive it.
bool symbol_table_read(struct symbol_table *table, Elf *elf, GElf_Word type);
void symbol_table_deinit(struct symbol_table *table);

// The linker's name for the innermost function that holds the address, or NULL.
const char *symbol_table_find(const struct symbol_table *table, uint64_t address,
                              uint64_t *ret_start);
