// A program as gprof sees it: its symbol table and its code. Addresses are the file's own.
#pragma once

#include "symbols/symbol_table.h"
#include "symbols/symbols.h"

struct executable {
    struct symbol_file *file;
    Elf *elf;
    struct symbol_table table;
    uint64_t entry;
    struct address_ranges code; // each item is a section's index
};

// Whether the file is an ELF program, which a shared library is not.
bool is_executable_file(const char *path);

// Fails for a library, or without a symbol table. Deinit it after an error too.
struct error *executable_open(const char *path, struct executable *ret);
void executable_deinit(struct executable *executable);

// The value of a symbol of any type, such as etext. False if there is none.
bool executable_symbol(const struct executable *executable, const char *name, uint64_t *ret);

// Whether a call that could be mcount()'s returns to this address.
bool executable_has_hook_call(const struct executable *executable, uint64_t return_address);

// The target of a direct call that returns to this address, or 0.
uint64_t executable_call_target(const struct executable *executable, uint64_t return_address);

// What ticktrail keeps in the spare bytes of a gmon header: a mark, then the start of the build id.
// Other writers leave anything there.
#define EXECUTABLE_STAMP_MARK "ttr:"
void executable_stamp(const struct executable *executable, char *ret, size_t size);
