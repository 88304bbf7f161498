// What the command line asks of `record`.
#pragma once

#include "record/function_filter.h"
#include "record/record.h"

struct record_request {
    struct record_options options; // all but its guest_directory
    bool wants_help, names_sampling;

    // What `options` points to.
    VECTOR(struct slow_range) slow_ranges;
    VECTOR(const char *) debug_folders;
    struct function_filter filter;
    struct rank_set ranks;
    char *default_path;
};

// Deinit it after an error too.
struct error *record_request_parse(struct record_request *request, int argc, char **argv);
void record_request_deinit(struct record_request *request);

// The last step of parsing: it fills in the options that no flag has.
struct error *record_request_complete(struct record_request *request);
