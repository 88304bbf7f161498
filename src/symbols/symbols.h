// Names, source lines and frame layouts from one ELF file. Addresses are the file's own virtual
// addresses, before the loader's bias. Not thread-safe.
#pragma once

#include "base/error.h"
#include "symbols/definitions.h"

#include <stdbool.h>
#include <stdint.h>

struct debug_file;
struct symbol_file;

// Takes the descriptor, even on failure, and keeps neither it nor any need for the path: the file
// may be deleted or rebuilt afterwards. `path` is for messages. Debug data that is not small, or
// not all in this file, is left for symbols/debug_search.h to find.
struct error *symbol_file_open(int fd, const char *path, struct symbol_file **ret);
void symbol_file_close(struct symbol_file *file);

// In lower-case hex, or "".
const char *symbol_file_build_id(const struct symbol_file *file);

bool symbol_file_has_debug_data(const struct symbol_file *file);
// See debug_file_is_large().
bool symbol_file_is_large(const struct symbol_file *file);
// See definitions_unread_bytes().
uint64_t symbol_file_unread_bytes(struct symbol_file *file, uint64_t address);

// Reads the debug file's symbol table, if this one has been stripped of its own.
void symbol_file_use_names_of(struct symbol_file *file, const struct debug_file *debug);
// The same, and takes the debug file, which has been read.
void symbol_file_use_debug_file(struct symbol_file *file, struct debug_file *debug);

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

// The name of the function or PLT entry that holds the address, without a look at the debug data.
// The caller frees it. If it is NULL, `ret_start` is still the best that is known.
char *symbol_file_plain_name(struct symbol_file *file, uint64_t address, uint64_t *ret_start);

// Appends nothing if there is no debug data.
void symbol_file_scopes(struct symbol_file *file, uint64_t address, scope_list *ret);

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

// Whether no call has pushed this address: makecontext() puts one at the top of a new stack.
bool symbol_file_is_planted_return(struct symbol_file *file, uint64_t return_address);

// The name that struct symbol would give for this linker symbol. The caller frees it.
char *symbol_demangle(const char *linker_name);
