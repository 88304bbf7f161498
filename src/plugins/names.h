// Gives equal texts one plugin_name, because the runtime charges for each. Thread-safe.
#pragma once

#include "runtime/plugin.h"

// Set by names_init().
extern const struct plugin_host *host;

struct known_name {
    const char *text;
    plugin_name name;
};

// False if this process is not being recorded. It may be called again.
bool names_init(void);

// The result lasts as long as the process. It is never NULL, but has no name if memory ran out.
// Takes no lock for a text that it has lately seen at the same address. Keeps errno.
const struct known_name *name_of(const char *text);
