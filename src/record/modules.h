// The executables and libraries of every traced process, opened when their symbols are first
// needed.
#pragma once

#include "base/map.h"
#include "record/door.h"
#include "record/sink.h"
#include "symbols/symbols.h"

#define MODULE_VDSO "[vdso]"

struct code_segment {
    uint64_t file_offset, file_bytes, address;
};

struct module {
    char *path;      // with no symbolic links, as the kernel gives it
    char *load_path; // as the dynamic loader gives it, or else the same
    uint64_t identity;
    uint64_t salt; // as good as random, to set its addresses apart from those of others
    struct symbol_file *file;
    struct debug_load *load; // debug data that is still to come, or NULL
    struct map early_names;  // see function_names.c
    size_t unsettled_count;
    bool is_rationed;                     // its debug data is read only as its samples pay for it
    int64_t earned_ns;                    // by those samples, less what has been spent
    VECTOR(struct code_segment) segments; // empty until they are needed
    uint64_t last_use;
    bool is_unreadable, is_met_by_hooks;
};

// Start from { sink, door, debug_folders, debug_folder_count }. The door may be NULL.
struct modules {
    struct sink *sink;
    struct door *door;
    const char *const *debug_folders;
    size_t debug_folder_count;
    struct map by_file; // several paths may lead to one
    VECTOR(struct module *) all, open;
    uint64_t use_count;
    uint64_t stack_count;          // that have been unwound
    struct code_cache *code_cache; // NULL until the first of them
};

// The module lives as long as `modules`.
struct module *modules_find(struct modules *modules, const char *path, uint64_t identity);

// NULL, after a notice, if the file that the process loaded cannot be read. Valid until the next
// call. It waits for debug data that is on this machine, unless that is the distribution's, and
// never for a server.
struct symbol_file *modules_symbols(struct modules *modules, struct module *module, uint32_t pid);

// The same, with whatever debug data has come so far.
struct symbol_file *modules_symbols_so_far(struct modules *modules, struct module *module,
                                           uint32_t pid);

// Notes a sample that was taken in the module's own code.
void module_earn(struct module *module);

// Whether to look up the source of an address of an open module. If so, it is paid for.
bool module_affords(struct module *module, uint64_t address);

// Takes the debug data that has come. The last time, it waits a little for the rest.
void modules_take_debug_data(struct modules *modules, bool is_last_time);

// The bias of a module whose executable bytes from `file_offset` on are at `address`.
bool modules_bias(struct modules *modules, struct module *module, uint32_t pid, uint64_t address,
                  uint64_t file_offset, uint64_t *ret);

void modules_deinit(struct modules *modules);
