#include "base/memory.h"
#include "cli/commands.h"
#include "cli/installation.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: ticktrail flags [gcc|clang|gfortran]\n\n"
    "Prints the flags that make a program's function calls traceable, and that find ticktrail.h.\n"
    "Give them when compiling and when linking. The program still runs without ticktrail.\n"
    "The compiler is gcc unless you name another; g++ and clang++-17 will do too.\n\n"
    "Examples:\n"
    "  cc -O2 $(ticktrail flags) app.c -o app\n"
    "  clang++ -O2 $(ticktrail flags clang) app.cpp -o app\n"
    "  mpifort -O2 $(ticktrail flags gfortran) app.f90 -o app\n"
    "  make CC=\"gcc $(ticktrail flags)\" CXX=\"g++ $(ticktrail flags)\"\n";

// In the order to try, since "clang++" contains "g++".
static const struct compiler {
    const char *names[4];
    const char *hooks, *before_link, *after_link;
} compilers[] = {
    { { "clang" },
      "-finstrument-functions-after-inlining",
      " --start-no-unused-arguments",
      " --end-no-unused-arguments" },
    // Unlike -pg, -fprofile does not start gprof when it reaches the link.
    { { "gcc", "g++", "gfortran" }, "-fprofile -mfentry -minstrument-return=call", "", "" },
};

static const struct compiler *find_compiler(const char *name)
{
    if (!strcmp(basename(name), "cc") || !strcmp(basename(name), "c++"))
        name = "gcc";
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        for (const char *const *known = compilers[i].names; *known; known++)
            if (strcasestr(basename(name), *known))
                return &compilers[i];
    return NULL;
}

int command_flags(int argc, char **argv)
{
    static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
    int option = getopt_long(argc, argv, ":h", options, NULL);
    if (option == 'h') {
        fputs(help, stdout);
        return finish(NULL);
    }
    if (option != -1)
        return fail_usage("flags", option_error(option, argv));
    if (argc > optind + 1)
        return fail_usage("flags", error_create("name one compiler"));
    const char *name = optind < argc ? argv[optind] : "gcc";
    const struct compiler *compiler = find_compiler(name);
    if (!compiler)
        return fail_usage("flags",
                          error_create("'%s' is neither gcc nor clang nor gfortran", name));

    autofree char *root = NULL;
    struct error *error = installed_path("", &root);
    if (!error && strpbrk(root, " \t\n*?["))
        error =
            error_create("a shell would split or expand the flags, because ticktrail is in '%s'. "
                         "Move it to a path with no space or wildcard",
                         root);
    if (!error)
        printf("-g %s -I%sinclude%s -L%s" GUEST_DIRECTORY
               " -lticktrail -Wl,--wrap=__cxa_begin_catch%s\n",
               compiler->hooks, root, compiler->before_link, root, compiler->after_link);
    return finish(error);
}
