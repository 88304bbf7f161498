// The executables and libraries of every traced process, opened when their symbols are first
// needed.
#pragma once

#include "base/map.h"
#include "record/door.h"
#include "record/sink.h"
#include "symbols/symbols.h"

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
};

// The module lives as long as `modules`.
struct module *modules_find(struct modules *modules, const char *path, uint64_t identity);

// NULL, after a notice, if the file that the process loaded cannot be read. Valid until the next
// call.
struct symbol_file *modules_symbols(struct modules *modules, struct module *module, uint32_t pid);

void modules_deinit(struct modules *modules);
