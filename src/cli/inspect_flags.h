// The flags of `inspect`. Each that is given becomes a line of the settings.
#pragma once

#include "cli/inspect_request.h"

struct inspect_flag {
    const char *name;
    const char *value; // as the help shows it, or NULL if it takes none
    // Checks the value, and adds the setting.
    struct error *(*take)(struct inspect_request *request, const char *name, const char *text);
    const char *help;    // with a newline wherever it breaks
    const char *heading; // in the help, before this flag
    unsigned mode;       // that it turns on
    unsigned needs;      // if not 0, it goes only with one of these modes
};

extern const struct inspect_flag inspect_flags[];
extern const size_t inspect_flag_count;
