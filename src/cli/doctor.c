#include "base/colour.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "record/doctor/checks.h"
#include "report/json_writer.h"

#include <getopt.h>
#include <stdio.h>
#include <strings.h>

static const char help[] =
    "Usage: ticktrail doctor [--format text|json]\n\n"
    "Tries each thing that ticktrail can record, and says how to get what is missing.\n"
    "It changes nothing and contacts no server. What is missing does not make it fail.\n\n"
    "Options:\n"
    "      --format FORMAT  text (the default) or json\n"
    "  -h, --help           show this help\n\n"
    "Example:\n"
    "  ticktrail doctor\n";

static const char *const statuses[] = {
    [FINDING_MISSING] = "missing", [FINDING_LIMITED] = "limited", [FINDING_OK] = "ok"
};

enum {
    TITLE_WIDTH = 19,
    STATUS_WIDTH = 9
};

static void print_text(const struct finding *findings)
{
    for (size_t i = 0; i < check_count; i++) {
        autofree char *detail = text_for_terminal(findings[i].detail);
        enum colour shade = findings[i].status == FINDING_OK ? COLOUR_GOOD : COLOUR_WARNING;
        printf("%-*s%s%-*s%s%s\n", TITLE_WIDTH, checks[i].title, colour(stdout, shade),
               STATUS_WIDTH, statuses[findings[i].status], colour(stdout, COLOUR_END), detail);
        if (*findings[i].advice)
            printf("%*s-> %s\n", TITLE_WIDTH + STATUS_WIDTH, "", findings[i].advice);
    }
}

static void print_json(const struct finding *findings)
{
    struct json_writer writer = { 0 };
    begin_list(&writer, "checks");
    for (size_t i = 0; i < check_count; i++) {
        const struct finding *finding = &findings[i];
        write_row(&writer,
                  json_pack("{ss ss so so}", "name", checks[i].key, "status",
                            statuses[finding->status], "detail", json_text(finding->detail),
                            "advice", *finding->advice ? json_text(finding->advice) : json_null()));
    }
    end_list(&writer);
    end_object(&writer);
}

int command_doctor(int argc, char **argv)
{
    static const struct option options[] = {
        { "format", required_argument, NULL, 'f' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    bool wants_json = false;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return finish(NULL);
        }
        if (option != 'f')
            return fail_usage("doctor", option_error(option, argv));
        wants_json = !strcasecmp(optarg, "json");
        if (!wants_json && strcasecmp(optarg, "text") != 0)
            return fail_usage("doctor",
                              error_create("--format takes text or json, not '%s'", optarg));
    }
    if (optind < argc)
        return fail_usage("doctor", error_create("unexpected argument '%s'", argv[optind]));

    autofree char *guests = NULL;
    struct error *error = installed_path(GUEST_DIRECTORY, &guests);
    if (error)
        return finish(error);
    autofree struct finding *findings = run_checks(guests);
    (wants_json ? print_json : print_text)(findings);
    return finish(NULL);
}
