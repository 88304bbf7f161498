#include "base/memory.h"
#include "cli/commands.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    { "flags", "print the compiler flags that make function calls traceable", command_flags },
    { "record", "run a command and write its trail", command_record },
    { "inspect", "run a command and look inside its GPU kernels", command_inspect },
    { "report", "say where the time went", command_report },
    { "view", "open the timeline in a browser", command_view },
    { "export", "write a timeline, a web page, or a file for another tool", command_export },
    { "diff", "say what got slower between runs", command_diff },
    { "info", "describe a trail", command_info },
    { "doctor", "say what this machine can record, and how to get the rest", command_doctor },
};

static void print_help(FILE *out)
{
    fputs("Usage: ticktrail COMMAND [OPTION...]\n\n"
          "A profiler for programs that use CPUs and GPUs.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nExample:\n"
          "  cc -O2 -g $(ticktrail flags) app.c -o app\n"
          "  ticktrail record -- ./app\n"
          "  ticktrail report app.trail\n"
          "  ticktrail view app.trail\n\n"
          "ticktrail COMMAND --help describes one command, and ticktrail --version the release.\n",
          out);
}

struct error *option_error(int option, char **argv)
{
    if (option == ':')
        return error_create("%s needs a value", argv[optind - 1]);
    if (optopt > 0 && optopt < 128 && strncmp(argv[optind - 1], "--", 2) != 0)
        return error_create("unknown option -%c", optopt);
    return error_create("unknown option %s", argv[optind - 1]);
}

int fail_usage(const char *command, struct error *error)
{
    error_report(error_create("%s. See: ticktrail %s --help", error->message, command));
    error_destroy(error);
    return EXIT_USAGE;
}

int finish(struct error *error)
{
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_from_errno(errno, "cannot write to standard output");
    if (!error)
        return EXIT_SUCCESS;
    error_report(error);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (argc == 3 && !strcmp(argv[1], "help")) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_help(stdout);
        return finish(NULL);
    }
    if (!strcmp(argv[1], "--version")) {
        puts("ticktrail " TICKTRAIL_VERSION);
        return finish(NULL);
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    error_report(error_create("unknown command '%s'. See: ticktrail --help", argv[1]));
    return EXIT_USAGE;
}
