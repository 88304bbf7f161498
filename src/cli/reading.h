// The options and steps that every command which reads trails shares.
#pragma once

#include "timeline/timeline.h"

#include <getopt.h>

enum {
    OPTION_FROM = 256,
    OPTION_TO,
    OPTION_RANGE,
    OPTION_THREAD,
    OPTION_RANKS,
    OPTION_RAW_TIMES,
    OPTION_STRICT_TIMES,
    OPTION_FIRST_FREE // for a command's own long options
};

// For a command's table of long options.
// clang-format off
#define READING_OPTIONS                                                                            \
    { "from", required_argument, NULL, OPTION_FROM },                                              \
    { "to", required_argument, NULL, OPTION_TO },                                                  \
    { "range", required_argument, NULL, OPTION_RANGE },                                            \
    { "thread", required_argument, NULL, OPTION_THREAD },                                          \
    { "ranks", required_argument, NULL, OPTION_RANKS },                                            \
    { "raw-times", no_argument, NULL, OPTION_RAW_TIMES },                                          \
    { "strict-times", no_argument, NULL, OPTION_STRICT_TIMES }
// clang-format on

extern const char reading_options_help[];

// Start from all zeros.
struct reading {
    bool compares_times;                 // between hosts; the command sets it before reading_open()
    struct timeline *timeline;           // after reading_open()
    struct timeline_selection selection; // likewise
    struct reading_request *request;
};

// Takes one result of getopt_long() that is not the command's own, and refuses an unknown one.
struct error *reading_take_option(struct reading *reading, int option, char **argv);

// Opens the files and resolves the options against them.
struct error *reading_open(struct reading *reading, char **paths, int path_count);

// After reading: says which files are cut or damaged.
void reading_warn(const struct reading *reading);

void reading_deinit(struct reading *reading);
