#include "report/diff/diff.h"

#include "cli/commands.h"
#include "cli/reading.h"
#include "report/facts.h"
#include "timeline/gmon_file.h"
#include "timeline/job_files.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

static const char help[] =
    "Usage: ticktrail diff [OPTION...] OLD NEW\n"
    "       ticktrail diff [OPTION...] OLD... --vs NEW...\n\n"
    "Says which functions, ranges, API calls, kernels and copies got slower, also\n"
    "across rebuilds. Several runs a side tell change from noise: record five of\n"
    "each, in turns. A folder stands for the trails or the jobs in it.\n\n"
    "Options:\n"
    "      --vs             what follows is new, and what precedes is old\n"
    "      --fail-over PERCENT\n"
    "                       exit with 1 if anything is slower by more than this and\n"
    "                       than noise. Errors exit with 2\n"
    "      --min-share PERCENT\n"
    "                       leave out what takes less of the run, or of the GPU's\n"
    "                       work; 1% by default\n"
    "      --samples        compare samples in place of traced calls\n"
    "      --all            list what did not change as well\n"
    "      --format FORMAT  text (the default), json or csv\n";

static const char examples[] = "\n"
                               "Examples:\n"
                               "  ticktrail diff old.trail new.trail\n"
                               "  ticktrail diff --fail-over 5% old*.trail --vs new*.trail\n"
                               "  ticktrail diff --range 'step#3' old.trail new.trail\n";

enum {
    EXIT_SLOWER = 1,
    EXIT_TROUBLE = 2,
};

enum {
    OPTION_OPERAND = 1,
    OPTION_VS = OPTION_FIRST_FREE,
    OPTION_FAIL_OVER,
    OPTION_MIN_SHARE,
    OPTION_SAMPLES,
    OPTION_ALL,
    OPTION_FORMAT
};

static const struct option long_options[] = {
    { "vs", no_argument, NULL, OPTION_VS },
    { "fail-over", required_argument, NULL, OPTION_FAIL_OVER },
    { "min-share", required_argument, NULL, OPTION_MIN_SHARE },
    { "samples", no_argument, NULL, OPTION_SAMPLES },
    { "all", no_argument, NULL, OPTION_ALL },
    { "format", required_argument, NULL, OPTION_FORMAT },
    { "help", no_argument, NULL, 'h' },
    READING_OPTIONS,
    { 0 },
};

struct reading_option {
    int option;
    char *value;
};

struct command {
    VECTOR(char *) paths;
    VECTOR(struct reading_option) reading_options; // which each run takes anew
    size_t old_count;
    bool has_vs, can_fail, wants_help;
    struct diff_request request;
    void (*print)(const struct diff *diff);
    struct diff diff;
};

static void command_deinit(struct command *command)
{
    vector_deinit(&command->paths);
    vector_deinit(&command->reading_options);
    diff_deinit(&command->diff);
}

// A bare 0.05 might mean 5% or 0.05%, so the sign is required.
static struct error *take_percent(const char *option, double *ret)
{
    char *end;
    *ret = strtod(optarg, &end) / 100;
    if (!(isdigit((unsigned char)*optarg) || *optarg == '.') || end == optarg ||
        strcmp(end, "%") != 0 || !isfinite(*ret))
        return error_create("%s: '%s' is not a percentage, such as 5%%", option, optarg);
    return NULL;
}

static struct error *take_format(struct command *command)
{
    command->print = !strcmp(optarg, "text")   ? diff_print_text
                     : !strcmp(optarg, "json") ? diff_print_json
                     : !strcmp(optarg, "csv")  ? diff_print_csv
                                               : NULL;
    return command->print ? NULL : error_create("--format: '%s' is not text, json or csv", optarg);
}

static struct error *take_option(struct command *command, struct reading *trial, int option,
                                 char **argv)
{
    switch (option) {
    case OPTION_OPERAND:
        *vector_push(&command->paths) = optarg;
        return NULL;
    case OPTION_VS:
        if (command->has_vs)
            return error_create("--vs stands once, between the old trails and the new");
        command->has_vs = true;
        command->old_count = command->paths.count;
        return NULL;
    case OPTION_FAIL_OVER:
        command->can_fail = true;
        return take_percent("--fail-over", &command->request.least_change);
    case OPTION_MIN_SHARE:
        return take_percent("--min-share", &command->request.least_share);
    case OPTION_SAMPLES:
        command->request.samples = true;
        return NULL;
    case OPTION_ALL:
        command->request.shows_all = true;
        return NULL;
    case OPTION_FORMAT:
        return take_format(command);
    case 'h':
        command->wants_help = true;
        return NULL;
    default:
        *vector_push(&command->reading_options) = (struct reading_option){ option, optarg };
        return reading_take_option(trial, option, argv);
    }
}

static struct error *take_options(struct command *command, int argc, char **argv)
{
    cleanup(reading_deinit) struct reading trial = { 0 };
    for (int option; (option = getopt_long(argc, argv, "-:h", long_options, NULL)) != -1;) {
        struct error *error = take_option(command, &trial, option, argv);
        if (error || command->wants_help)
            return error;
    }
    while (optind < argc)
        *vector_push(&command->paths) = argv[optind++];
    if (!command->has_vs && command->paths.count > 2)
        return error_create("put --vs between the old trails and the new");
    if (!command->has_vs)
        command->old_count = 1;
    if (!command->old_count || command->old_count >= command->paths.count)
        return error_create("name an old trail and a new one");
    return NULL;
}

static struct error *open_run(const struct command *command, char *path, struct reading *ret)
{
    struct error *error = NULL;
    vector_for_each (given, &command->reading_options) {
        optarg = given->value;
        error = error ? error : reading_take_option(ret, given->option, NULL);
    }
    return error ? error : reading_open(ret, &path, 1);
}

// A run that ended early, or whose trail did, would pass for a fast one.
static const char *fault_of(const struct command *command, const struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    for (size_t i = 0; i < catalog->source_count; i++)
        if (catalog->sources[i].wait_status > 0)
            return "is of a command that failed";
    if (catalog->missing_ranks.runs.count || catalog->unreadable_count)
        return "lacks the trails of some ranks";
    if (!profile->is_complete)
        return "is cut short or damaged";
    bool needs_samples =
        command->request.samples || !vector_last(&command->diff.runs)->has_timed_functions;
    return count_lost(catalog) > (needs_samples ? 0 : catalog->lost[LOSS_SAMPLES])
               ? "has lost events"
               : NULL;
}

static struct error *add_run(struct command *command, enum side side, char *path)
{
    cleanup(reading_deinit) struct reading reading = { 0 };
    struct error *error = open_run(command, path, &reading);
    if (error)
        return error;
    if (timeline_catalog(reading.timeline)->sources[0].has_inspection)
        return error_create("%s is from ticktrail inspect, which changes a program's times. "
                            "Compare trails from ticktrail record",
                            path);
    reading.selection.activity = "reading";
    cleanup(profile_deinit) struct profile profile;
    error = profile_read(reading.timeline, &reading.selection,
                         (struct profile_request){ .sampled_arcs = true }, &profile);
    if (error)
        return error;
    diff_add_run(&command->diff, side, path, &profile);
    const char *fault = fault_of(command, &profile);
    if (fault && command->can_fail)
        return error_create("%s %s, so it cannot decide --fail-over. Record it again", path, fault);
    if (fault)
        say("%s %s, so it may look faster than it is", path, fault);
    return NULL;
}

static struct error *add_path(struct command *command, enum side side, const char *path)
{
    if (is_gmon_file(path))
        return error_create("%s is a gmon file, and diff compares trails. Record the same program "
                            "with ticktrail record, which needs no rebuild",
                            path);
    cleanup(job_files_deinit) struct job_files runs;
    struct error *error = job_files_list_runs(path, &runs);
    for (size_t i = 0; !error && i < runs.files.count; i++)
        error = add_run(command, side, runs.files.items[i].path);
    return error;
}

int command_diff(int argc, char **argv)
{
    cleanup(command_deinit) struct command command = {
        .request = { .least_change = 0.05, .least_share = 0.01 }, .print = diff_print_text
    };
    struct error *error = take_options(&command, argc, argv);
    if (error)
        return fail_usage("diff", error);
    if (command.wants_help) {
        printf("%s%s%s", help, reading_options_help, examples);
        return finish(NULL);
    }
    for (size_t i = 0; !error && i < command.paths.count; i++)
        error =
            add_path(&command, i < command.old_count ? SIDE_OLD : SIDE_NEW, command.paths.items[i]);
    if (!error)
        error = diff_compare(&command.diff, command.request);
    if (!error)
        command.print(&command.diff);
    if (finish(error) != EXIT_SUCCESS)
        return EXIT_TROUBLE;
    if (!command.can_fail || !command.diff.slower_count)
        return EXIT_SUCCESS;
    say("%zu of the times compared %s slower by more than %g%%", command.diff.slower_count,
        command.diff.slower_count == 1 ? "is" : "are", 100 * command.request.least_change);
    return EXIT_SLOWER;
}
