// The names that mean something to the GPU report. Nothing else in it knows a vendor.
#pragma once

#include "timeline/timeline.h"

enum role {
    ROLE_NONE,
    ROLE_SYNCHRONIZES, // an API call
    ROLE_ALLOCATES,
    ROLE_FREES,
    ROLE_SURROUNDS,    // an API call in which the program's own code runs
    ROLE_COMMUNICATES, // a kernel
    ROLE_DOWNLOADS,    // a copy to the host
    ROLE_CAPTURED,     // an argument that names a range at a graph's capture
    ROLE_DELEGATES,    // a function that waits while a helper thread launches for it
    ROLE_DRIVER,       // a function in a GPU vendor's library, or in ours
    ROLE_SYSTEM,       // a function in the C library or the kernel
};

// The role of each name in the catalog, for the caller to free.
enum role *roles_of(const struct timeline_catalog *catalog);

// Whether it launches work on behalf of other threads.
bool is_helper_thread(const struct timeline_thread *thread);

// NULL if there is none of that name and type.
const struct arg *find_arg(const struct timeline_catalog *catalog, struct args args,
                           const char *name, enum arg_type type);
