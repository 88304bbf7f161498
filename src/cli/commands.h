// Each command takes its own name as argv[0] and returns the exit status.
#pragma once

#include "base/error.h"

enum {
    EXIT_USAGE = 2
};

int command_diff(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_export(int argc, char **argv);
int command_flags(int argc, char **argv);
int command_info(int argc, char **argv);
int command_inspect(int argc, char **argv);
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_view(int argc, char **argv);

// For getopt_long()'s ':' and '?', given an option string that starts with ':' (after any '+').
struct error *option_error(int option, char **argv);

// Reports the error, points to the command's --help, and returns EXIT_USAGE.
int fail_usage(const char *command, struct error *error);

// Reports the error, if any, and returns the exit status.
int finish(struct error *error);
