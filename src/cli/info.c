#include "cli/commands.h"
#include "cli/reading.h"
#include "report/inspect/inspect.h"
#include "report/report.h"

#include <stdio.h>

static const char help[] =
    "Usage: ticktrail info [OPTION...] FILE...\n\n"
    "Checks a trail for damage, and says what it is: its command, host, date and\n"
    "size, how it ended, what was lost, and its processes, threads and devices.\n"
    "FILE may be a job's folder.\n\n"
    "      --all            never cut a list or a command\n"
    "      --ranks LIST     only the trails of these ranks of a job, as in 0,4-7\n"
    "      --format FORMAT  text (the default) or json\n\n"
    "Examples:\n"
    "  ticktrail info app.trail\n"
    "  ticktrail info --format json app.trail | jq '.files[0].exit_status'\n";

enum {
    OPTION_ALL = OPTION_FIRST_FREE,
    OPTION_FORMAT
};

static const struct option long_options[] = {
    { "all", no_argument, NULL, OPTION_ALL },
    { "format", required_argument, NULL, OPTION_FORMAT },
    { "ranks", required_argument, NULL, OPTION_RANKS },
    { "help", no_argument, NULL, 'h' },
    { 0 },
};

static void count_frame(void *context, struct timeline_stack *stack,
                        const struct timeline_details *details)
{
    (void)details;
    struct info *info = context;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    info->events +=
        !(frame->flags & FRAME_INHERITED) && info->catalog->names[frame->name].kind != NAME_STALL;
}

static void count_untimed(void *context, const struct timeline_count *count)
{
    ((struct info *)context)->events += count->calls;
}

static void count_mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                       struct args args)
{
    (void)thread, (void)name, (void)time_ns, (void)args;
    ((struct info *)context)->events++;
}

static void count_value(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                        double value)
{
    (void)thread, (void)name, (void)time_ns, (void)value;
    ((struct info *)context)->events++;
}

static void count_span(void *context, const struct timeline_span *span)
{
    (void)span;
    ((struct info *)context)->events++;
}

static void count_work(void *context, const struct timeline_work *work)
{
    (void)work;
    ((struct info *)context)->events++;
}

static void skip_record(void *context, struct inspection_record *record)
{
    (void)context;
    (void)record;
}

static struct error *describe(struct reading *reading, char **paths, int path_count, bool as_json,
                              bool all)
{
    struct error *error = reading_open(reading, paths, path_count);
    if (error)
        return error;
    // Only reading finds the damage inside chunks.
    struct timeline_selection everything = { .times = TIMES_RAW, .activity = "checking" };
    struct info info = { .catalog = timeline_catalog(reading->timeline) };
    struct timeline_visitor counter = { .context = &info,
                                        .enter = count_frame,
                                        .count = count_untimed,
                                        .mark = count_mark,
                                        .counter = count_value,
                                        .span = count_span,
                                        .work = count_work };
    error = timeline_read(reading->timeline, &everything, &counter);
    if (error)
        return error;
    cleanup(inspect_report_deinit) struct inspect_report inspect;
    inspect_report_init(&inspect, reading->timeline, NULL);
    inspection_read(inspect.inspection, skip_record, NULL);
    info.inspection = inspect.inspection;
    info.is_complete = timeline_is_complete(reading->timeline);
    reading_warn(reading);
    if (as_json)
        info_json(&info);
    else
        info_text(&info, output_width(), all);
    return NULL;
}

int command_info(int argc, char **argv)
{
    cleanup(reading_deinit) struct reading reading = { 0 };
    bool as_json = false, all = false;
    for (int option; (option = getopt_long(argc, argv, ":h", long_options, NULL)) != -1;) {
        switch (option) {
        case 'h':
            fputs(help, stdout);
            return finish(NULL);
        case OPTION_ALL:
            all = true;
            break;
        case OPTION_FORMAT:
            as_json = !strcmp(optarg, "json");
            if (!as_json && strcmp(optarg, "text") != 0)
                return fail_usage("info",
                                  error_create("--format: '%s' is not text or json", optarg));
            break;
        default: {
            struct error *error = reading_take_option(&reading, option, argv);
            if (error)
                return fail_usage("info", error);
        }
        }
    }
    if (optind == argc)
        return fail_usage("info", error_create("name a trail to describe"));
    return finish(describe(&reading, argv + optind, argc - optind, as_json, all));
}
