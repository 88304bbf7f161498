// Remembers names that a plugin puts together, by what it makes them from. It takes no lock, so
// it is safe across a fork, and two threads may both make a name the first time.
#pragma once

#include "runtime/plugin.h"

// Keys are equal if `kind` is the same pointer, the addresses are equal and the texts read alike.
struct name_key {
    const char *kind;
    const void *address;
    const char *text;
};

// Keeps errno.
plugin_name name_table_get(struct name_key key, plugin_name (*make)(struct name_key key));
