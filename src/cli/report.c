#include "report/report.h"

#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "report/api_calls.h"
#include "report/gpu/gpu.h"
#include "report/inspect/inspect.h"
#include "report/stragglers/output.h"
#include "report/stragglers/stragglers.h"

#include <ctype.h>
#include <stdio.h>

static const char help[] =
    "Usage: ticktrail report [OPTION...] FILE...\n"
    "       ticktrail report [OPTION...] EXECUTABLE GMON.OUT...\n\n"
    "Says where the time went: a summary, then flat profiles of functions, samples,\n"
    "ranges, API calls, kernels, copies, marks and counters. Several files add up.\n"
    "FILE may be a job's folder. A trail from inspect shows what its modes found.\n\n"
    "Views, in place of the flat profiles:\n"
    "      --tree           the call tree, and the tree of pushed ranges\n"
    "      --graph          each function with its callers and callees\n"
    "      --stacks         what every thread and GPU stream was in at the end;\n"
    "                       in a job, the ranks by where they were\n"
    "      --balance        each rank's load, and each name across a job's ranks\n"
    "      --messages       the bytes that each rank sent to each other\n"
    "      --lines          the source lines in which samples fell\n"
    "      --waits          who waited where, after record --waits\n"
    "      --gpu            why each GPU was idle, and which code launched its work\n"
    "      --stragglers     which ranks of a job the others waited for, and why\n"
    "      --api-calls      instead of all else, each API call with its arguments\n"
    "      --flat           the flat profiles as well\n"
    "      --samples        samples in place of traced calls, in the flat profile,\n"
    "                       --tree and --graph; implied if there are no calls\n\n"
    "Output:\n"
    "      --format FORMAT  text (the default), json or csv\n"
    "      --sort KEY       self, total, calls or name\n"
    "      --limit N        at most N rows in each list, or all. Only text is cut\n"
    "                       without it\n"
    "      --full-names     never shorten a name to fit the terminal\n\n"
    "Filters:\n"
    "      --mode MODE      of a trail from inspect, only this mode, as in races\n"
    "      --name PATTERN   only names that match, as in 'lua*'; may be repeated\n";

static const char examples[] = "\nExamples:\n"
                               "  ticktrail report app.trail\n"
                               "  ticktrail report --tree --range 'step#3' app.trail\n"
                               "  ticktrail report --graph --name 'parse*' app.trail\n"
                               "  ticktrail report --stacks hung.trail\n"
                               "  ticktrail report --format json app.trail | jq '.kernels[0]'\n";

enum {
    OPTION_FLAT = OPTION_FIRST_FREE,
    OPTION_TREE,
    OPTION_GRAPH,
    OPTION_STACKS,
    OPTION_BALANCE,
    OPTION_MESSAGES,
    OPTION_GPU,
    OPTION_STRAGGLERS,
    OPTION_LINES,
    OPTION_WAITS,
    OPTION_SAMPLES,
    OPTION_FORMAT,
    OPTION_API_CALLS,
    OPTION_SORT,
    OPTION_LIMIT,
    OPTION_FULL_NAMES,
    OPTION_MODE,
    OPTION_NAME
};

static const struct option long_options[] = {
    { "flat", no_argument, NULL, OPTION_FLAT },
    { "tree", no_argument, NULL, OPTION_TREE },
    { "graph", no_argument, NULL, OPTION_GRAPH },
    { "stacks", no_argument, NULL, OPTION_STACKS },
    { "balance", no_argument, NULL, OPTION_BALANCE },
    { "messages", no_argument, NULL, OPTION_MESSAGES },
    { "gpu", no_argument, NULL, OPTION_GPU },
    { "stragglers", no_argument, NULL, OPTION_STRAGGLERS },
    { "lines", no_argument, NULL, OPTION_LINES },
    { "waits", no_argument, NULL, OPTION_WAITS },
    { "samples", no_argument, NULL, OPTION_SAMPLES },
    { "format", required_argument, NULL, OPTION_FORMAT },
    { "api-calls", no_argument, NULL, OPTION_API_CALLS },
    { "sort", required_argument, NULL, OPTION_SORT },
    { "limit", required_argument, NULL, OPTION_LIMIT },
    { "full-names", no_argument, NULL, OPTION_FULL_NAMES },
    { "mode", required_argument, NULL, OPTION_MODE },
    { "name", required_argument, NULL, OPTION_NAME },
    { "help", no_argument, NULL, 'h' },
    READING_OPTIONS,
    { 0 },
};

struct command {
    struct reading reading;
    struct view_options options;
    void (*print)(const struct view *view);
    bool wants_help, lists_api_calls, names_view;
};

static void command_deinit(struct command *command)
{
    reading_deinit(&command->reading);
    vector_deinit(&command->options.patterns);
}

static struct error *take_format(struct command *command, const char *text)
{
    static const struct {
        const char *name;
        void (*print)(const struct view *view);
    } formats[] = { { "text", report_text }, { "json", report_json }, { "csv", report_csv } };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!strcmp(text, formats[i].name)) {
            command->print = formats[i].print;
            return NULL;
        }
    }
    return error_create("--format: '%s' is not text, json or csv", text);
}

static struct error *take_sort(struct view_options *options, const char *text)
{
    static const char *const keys[SORT_KEY_COUNT] = {
        [SORT_SELF] = "self", [SORT_TOTAL] = "total", [SORT_CALLS] = "calls", [SORT_NAME] = "name"
    };
    for (options->sort = SORT_SELF; options->sort < SORT_KEY_COUNT; options->sort++)
        if (!strcmp(text, keys[options->sort]))
            return NULL;
    return error_create("--sort: '%s' is not self, total, calls or name", text);
}

static struct error *take_limit(struct view_options *options, const char *text)
{
    char *end;
    options->limit = strtoul(text, &end, 10);
    if (!strcmp(text, "all"))
        options->limit = NO_LIMIT;
    else if (!isdigit((unsigned char)*text) || *end || !options->limit)
        return error_create("--limit: '%s' is neither a number above 0 nor 'all'", text);
    return NULL;
}

static struct error *take_mode(struct view_options *options, const char *text)
{
    for (unsigned mode = 1; mode < 1 << INSPECT_MODE_COUNT; mode <<= 1) {
        if (!strcmp(text, inspect_mode_name(mode))) {
            options->inspect_modes |= mode;
            return NULL;
        }
    }
    return error_create("--mode: '%s' is not one of the modes of ticktrail inspect", text);
}

static struct error *take_option(struct command *command, int option, char **argv)
{
    struct view_options *options = &command->options;
    switch (option) {
    case 'h':
        command->wants_help = true;
        return NULL;
    case OPTION_FLAT:
        options->flat = true;
        return NULL;
    case OPTION_TREE:
        options->tree = true;
        return NULL;
    case OPTION_GRAPH:
        options->graph = true;
        return NULL;
    case OPTION_STACKS:
        options->stacks = true;
        return NULL;
    case OPTION_BALANCE:
        options->balance = true;
        return NULL;
    case OPTION_MESSAGES:
        options->messages = true;
        return NULL;
    case OPTION_GPU:
        options->gpu = true;
        return NULL;
    case OPTION_STRAGGLERS:
        options->stragglers = true;
        return NULL;
    case OPTION_LINES:
        options->lines = true;
        return NULL;
    case OPTION_WAITS:
        options->waits = true;
        return NULL;
    case OPTION_SAMPLES:
        options->samples = true;
        return NULL;
    case OPTION_FULL_NAMES:
        options->full_names = true;
        return NULL;
    case OPTION_NAME:
        *vector_push(&options->patterns) = optarg;
        return NULL;
    case OPTION_MODE:
        return take_mode(options, optarg);
    case OPTION_FORMAT:
        return take_format(command, optarg);
    case OPTION_API_CALLS:
        command->lists_api_calls = true;
        return NULL;
    case OPTION_SORT:
        return take_sort(options, optarg);
    case OPTION_LIMIT:
        return take_limit(options, optarg);
    default:
        return reading_take_option(&command->reading, option, argv);
    }
}

static struct error *take_options(struct command *command, int argc, char **argv)
{
    for (int option; (option = getopt_long(argc, argv, ":h", long_options, NULL)) != -1;) {
        struct error *error = take_option(command, option, argv);
        if (error || command->wants_help)
            return error;
    }
    struct view_options *options = &command->options;
    int views = options->flat + options->tree + options->graph + options->stacks + options->lines +
                options->waits + options->gpu + options->stragglers + options->balance +
                options->messages;
    if (options->stragglers && command->print == report_csv)
        return error_create("--stragglers comes as text or JSON, and not as CSV");
    command->reading.compares_times = options->stragglers || command->lists_api_calls;
    if (views > 1 && command->print == report_csv)
        return error_create("CSV holds one table: choose one of --flat, --tree, --graph, "
                            "--stacks, --lines, --waits, --gpu, --balance and --messages");
    if (command->lists_api_calls && (views || options->sort || command->print == report_csv))
        return error_create(
            "--api-calls is a list in order of time, as text or JSON, and goes with "
            "no other view");
    command->names_view = views;
    options->flat |= !views;
    return optind < argc ? NULL : error_create("name a trail to report on");
}

// Text says these things in its body. Data has no room for them.
static void warn_beside_data(const struct profile *profile)
{
    if (profile->paths.is_cut || profile->samples.tree.is_cut)
        say("the tree is full at %s nodes, and paths first seen after that are left out",
            format_count(MAX_TREE_NODES).text);
    autofree char *explanation = explain_emptiness(profile);
    if (explanation)
        say("%s", explanation);
}

static struct error *check_is_job(const struct profile *profile, const struct view_options *options)
{
    if (profile->job.ranks.count || (!options->balance && !options->messages))
        return NULL;
    return error_create("%s is for the ranks of one job, and %s",
                        options->balance ? "--balance" : "--messages",
                        profile->catalog->job_size
                            ? "these are of several, or none is chosen"
                            : "there are none here. Record them with: mpirun ticktrail record -o "
                              "FOLDER -- COMMAND");
}

static struct error *show_profile(struct command *command, const struct inspect_report *inspect)
{
    struct reading *reading = &command->reading;
    if (command->lists_api_calls) {
        struct error *error = list_api_calls(reading->timeline, &reading->selection,
                                             &command->options, command->print == report_json);
        reading_warn(reading);
        return error;
    }
    cleanup(stragglers_deinit) struct stragglers stragglers = { 0 };
    bool wants_stragglers =
        command->options.stragglers ||
        (command->print == report_text && stragglers_are_quick(reading->timeline));
    struct error *error = wants_stragglers
                              ? stragglers_read(reading->timeline, &reading->selection, &stragglers)
                              : NULL;
    if (error)
        return error;
    reading->selection.activity = "reading";
    struct profile_request request = { .max_tree_nodes = command->options.tree ? MAX_TREE_NODES : 0,
                                       .stacks = command->options.stacks,
                                       .sampled_arcs = command->options.graph,
                                       .sampled_lines = command->options.lines };
    cleanup(profile_deinit) struct profile profile;
    error = profile_read(reading->timeline, &reading->selection, request, &profile);
    profile.inspect = inspect;
    profile.stragglers = wants_stragglers ? &stragglers : NULL;
    cleanup(gpu_report_deinit) struct gpu_report gpu = { 0 };
    if (!error &&
        (command->options.gpu || (command->print == report_text && profile.job.summary_count < 2 &&
                                  gpu_is_quick(reading->timeline, &profile)))) {
        error = gpu_read(reading->timeline, &profile, &gpu);
        profile.gpu = &gpu;
    }
    if (error || (error = check_is_job(&profile, &command->options)))
        return error;
    reading_warn(reading);
    if (command->print != report_text && !inspect)
        warn_beside_data(&profile);
    cleanup(view_deinit) struct view view;
    view_init(&view, &profile, &command->options);
    command->print(&view);
    if (command->options.gpu && command->print == report_text)
        gpu_print_text(&view);
    if (command->options.stragglers && command->print == report_text)
        print_stragglers(&view);
    return NULL;
}

static struct error *check_inspection(const struct command *command,
                                      const struct inspection *inspection)
{
    const struct timeline_selection *selection = &command->reading.selection;
    unsigned missing = command->options.inspect_modes & ~inspection->modes;
    if (missing)
        return error_create("%s is not from ticktrail inspect --%s",
                            inspection->catalog->sources[0].path, inspect_mode_name(missing));
    if (inspection->modes && !command->names_view &&
        (selection->from_ns || selection->to_ns || selection->threads || command->options.sort))
        return error_create("an inspection has no order to choose, and no times or threads to "
                            "select. Choose kernels with --name");
    return NULL;
}

static struct error *run(struct command *command)
{
    cleanup(inspect_report_deinit) struct inspect_report inspect;
    inspect_report_init(&inspect, command->reading.timeline, &command->options);
    struct error *error = check_inspection(command, inspect.inspection);
    if (error)
        return error;
    if (!inspect.inspection->modes || command->names_view || command->lists_api_calls)
        return show_profile(command, NULL);
    inspect_report_analyse(&inspect);
    if (command->print == report_json)
        return show_profile(command, &inspect);
    reading_warn(&command->reading);
    if (command->print == report_csv)
        return inspect_print_csv(&inspect);
    inspect_print_text(&inspect);
    return NULL;
}

int command_report(int argc, char **argv)
{
    cleanup(command_deinit) struct command command = { .options.width = output_width(),
                                                       .print = report_text };
    struct error *error = take_options(&command, argc, argv);
    if (error)
        return fail_usage("report", error);
    if (command.wants_help) {
        printf("%s%s%s", help, reading_options_help, examples);
        return finish(NULL);
    }
    error = reading_open(&command.reading, argv + optind, argc - optind);
    return finish(error ? error : run(&command));
}
