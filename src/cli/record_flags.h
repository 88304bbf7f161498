// The flags of `record`: what each means, and its help.
#pragma once

#include "cli/record_request.h"

struct record_flag {
    const char *name;
    const char *value; // as the help shows it, or NULL if it takes none
    struct error *(*take)(struct record_request *request, const char *text);
    const char *help;    // with a newline wherever it breaks
    const char *heading; // in the help, before this flag
    char letter;
    bool suits_pid; // it means something for a process that is already running
};

extern const struct record_flag record_flags[];
extern const size_t record_flag_count;

void record_flag_print_help(const struct record_flag *flag);
void record_flags_print_help(void);
