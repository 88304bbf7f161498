// The executables and libraries of every traced process, opened when their symbols are first
// needed.
#pragma once

#include "base/map.h"
#include "record/door.h"
#include "record/sink.h"
#include "symbols/symbols.h"

#define MODULE_VDSO "[vdso]"

struct module {
    char *path;
    uint64_t identity;
    struct symbol_file *file;
    uint64_t last_use;
    bool is_unreadable;
};

// Start from { sink, door }. The door may be NULL.
struct modules {
    struct sink *sink;
    struct door *door;
    struct map by_file;
    VECTOR(struct module *) open;
    uint64_t use_count;
    struct code_cache *code_cache; // NULL until the first sample
};

// The module lives as long as `modules`.
struct module *modules_find(struct modules *modules, const char *path, uint64_t identity);

// NULL, after a notice, if the file that the process loaded cannot be read. Valid until the next
// call.
struct symbol_file *modules_symbols(struct modules *modules, struct module *module, uint32_t pid);

// The bias of a module whose executable bytes from `file_offset` on are at `address`.
bool modules_bias(struct modules *modules, struct module *module, uint32_t pid, uint64_t address,
                  uint64_t file_offset, uint64_t *ret);

void modules_deinit(struct modules *modules);
