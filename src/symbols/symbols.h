// Names, source lines and frame layouts from one ELF file. Addresses are the file's own virtual
// addresses, before the loader's bias. Not thread-safe.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct symbol_file;

// Takes the descriptor, even on failure, and keeps neither it nor any need for the path: the file
// may be deleted or rebuilt afterwards. `path` is for messages.
struct error *symbol_file_open(int fd, const char *path, struct symbol_file **ret);
void symbol_file_close(struct symbol_file *file);

// In lower-case hex, or "".
const char *symbol_file_build_id(const struct symbol_file *file);

// The strings live as long as the file.
struct symbol {
    uint64_t start; // of the machine code that holds the address
    // Demangled. A clone that stands for the whole function (.isra, .constprop) has the function's
    // name. A piece that the function itself calls (.part) keeps its suffix.
    const char *name;
    const char *file; // where it is defined, or ""
    uint32_t line;    // or 0
};

// False unless a function symbol covers the address: the nearest one is never good enough.
bool symbol_file_find(struct symbol_file *file, uint64_t address, struct symbol *ret);

// The canonical frame address is the stack or frame pointer plus an offset.
struct frame_rule {
    bool from_frame_pointer;
    int32_t offset;
};

// The rule during the call that returns to this address. False if the unwind tables have none of
// that form.
bool symbol_file_frame_rule(struct symbol_file *file, uint64_t return_address,
                            struct frame_rule *ret);

// For the instruction at this address, or NULL if the tables have none. The caller frees it.
struct unwind_rule *symbol_file_unwind_rule(struct symbol_file *file, uint64_t address);

// The name that struct symbol would give for this linker symbol. The caller frees it.
char *symbol_demangle(const char *linker_name);
