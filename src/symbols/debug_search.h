// Finds the debug file that belongs to a module, in the places where gdb would.
#pragma once

#include "base/vector.h"
#include "symbols/debug_file.h"

// The caller sets the first three, which must outlive it. Searches are independent of each other.
struct debug_search {
    const char *const *folders; // the user's own, which come before /usr/lib/debug
    size_t folder_count;
    const char *root;                // the process's root folder, which is tried after ours
    VECTOR(struct error *) refusals; // the caller's to take
};

// Takes the module's descriptor. The result may be the module itself, and has not been read yet.
// NULL if there is none.
struct debug_file *debug_search_locally(struct debug_search *search, int fd, const char *path);

// Whether DEBUGINFOD_URLS names a server.
bool debug_search_has_servers(void);

// The same from those servers, or their cache. It can block for minutes.
struct debug_file *debug_search_servers(struct debug_search *search, const char *build_id,
                                        const char *path);
