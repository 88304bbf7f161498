// What the command line asks of `inspect`.
#pragma once

#include "cli/record_request.h"
#include "inspection/settings.h"

struct inspect_request {
    struct record_request record; // its options lack the guest_directory and the inspection
    unsigned modes;
    char *settings; // see inspection/settings.h
};

// Deinit it after an error too.
struct error *inspect_request_parse(struct inspect_request *request, int argc, char **argv);
void inspect_request_deinit(struct inspect_request *request);

void inspect_request_print_help(void);

// Each adds a setting, whose value has no newline. The first replaces any of the same name.
__attribute__((format(printf, 3, 4))) void
inspect_request_set(struct inspect_request *request, const char *name, const char *format, ...);
__attribute__((format(printf, 3, 4))) void
inspect_request_add(struct inspect_request *request, const char *name, const char *format, ...);
