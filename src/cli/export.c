#include "export/export.h"

#include "base/memory.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "export/records/record.h"
#include "record/launcher.h"
#include "report/facts.h"
#include "timeline/job_clock.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_FULL = OPTION_FIRST_FREE,
    OPTION_SPLIT,
    OPTION_PER_PROCESS,
    OPTION_MAX_SLICES,
    OPTION_METRIC,
    OPTION_RECORDS
};

enum {
    FEWEST_MAX_SLICES = 100
};

struct options {
    bool help;
    const char *path;
    const struct export_format *format;
    const char *detail_option; // the last that was given, or NULL
    struct export_request request;
    struct reading reading;
};

static void print_help(void)
{
    printf("Usage: ticktrail export FILE... [-o OUT] [OPTION...]\n\n"
           "Writes trails as one file for another tool.\n\n"
           "Formats:\n");
    for (size_t i = 0; i < export_format_count; i++)
        printf("  %-10s %-10s  %s\n", export_formats[i].name, export_formats[i].extensions[0],
               export_formats[i].summary);
    printf("\nOptions:\n"
           "  -o, --output OUT     the file to write, or - for standard output; by default\n"
           "                       the first FILE's name with the format's extension\n"
           "      --to FORMAT      by default OUT's extension decides, or else it is %s\n"
           "      --per-process    for gmon: write OUT.PID for each process\n"
           "%s"
           "  -h, --help           show this help\n\n"
           "--to may be given twice: once with a format and once with a time.\n\n"
           "Above %s slices a timeline is an overview, in which runs of short slices\n"
           "are merged. A window or one of these shows the same run in full detail:\n"
           "      --full           write every slice, however many there are\n"
           "      --split[=TIME]   write every slice, in numbered parts that each open alone:\n"
           "                       of about --max-slices each, or each lasting TIME. A job\n"
           "                       divides by rank, and tasks of mpirun or srun share it\n"
           "      --max-slices N   the most slices to put in one file\n\n"
           "For pprof and folded:\n"
           "      --metric NAME    what to weigh stacks by: call_time or calls, cpu_time or\n"
           "                       samples, gpu_time or gpu_operations, range_time or\n"
           "                       ranges, wait_time or waits. pprof holds all of them\n\n"
           "For csv and ndjson:\n"
           "      --records TYPES  only these, as in call,range,mark,counter,operation\n\n"
           "Examples:\n"
           "  ticktrail export app.trail -o app.pftrace\n"
           "  ticktrail export app.trail --from 2s --to 2.01s -o slow.pftrace\n"
           "  ticktrail export app.trail --range 'step#3' -o step.pftrace\n"
           "  ticktrail export app.trail --split      # app.001.pftrace, app.002.pftrace...\n"
           "  ticktrail export app.trail -o app.sqlite\n"
           "  ticktrail export app.trail --to folded --metric cpu_time -o - | flamegraph.pl\n",
           export_formats[0].name, reading_options_help,
           format_count(EXPORT_DEFAULT_MAX_SLICES).text);
}

static char *list_formats(void)
{
    char *list = xstrdup("");
    for (size_t i = 0; i < export_format_count; i++) {
        autofree char *earlier = list;
        list = xasprintf("%s%s%s (%s)", earlier, i ? ", " : "", export_formats[i].name,
                         export_formats[i].extensions[0]);
    }
    return list;
}

static struct error *take_to(struct options *options, char **argv)
{
    if (isdigit((unsigned char)*optarg) || *optarg == '.')
        return reading_take_option(&options->reading, OPTION_TO, argv);
    if ((options->format = export_format_named(optarg)))
        return NULL;
    autofree char *formats = list_formats();
    return error_create("--to: '%s' is neither a time, such as 1.5s, nor a format: %s", optarg,
                        formats);
}

static struct error *take_detail(struct export_request *request, enum export_detail detail)
{
    if (request->detail != EXPORT_FITTED && request->detail != detail)
        return error_create("--full writes one file and --split writes several: choose one");
    request->detail = detail;
    if (detail != EXPORT_SPLIT || !optarg)
        return NULL;
    struct error *error = parse_duration("--split", optarg, &request->part_ns);
    return error || request->part_ns ? error : error_create("--split: a part cannot last 0 ns");
}

static struct error *take_max_slices(struct export_request *request)
{
    char *end;
    errno = 0;
    request->max_slices = strtoull(optarg, &end, 10);
    if (!isdigit((unsigned char)*optarg) || *end || errno ||
        request->max_slices < FEWEST_MAX_SLICES)
        return error_create("--max-slices: '%s' is not a whole number of %d or more", optarg,
                            FEWEST_MAX_SLICES);
    return NULL;
}

static struct error *take_metric(struct export_request *request)
{
    if ((request->metric = metric_named(optarg)))
        return NULL;
    autofree char *list = xstrdup(metrics[0].name);
    for (size_t i = 1; i < METRIC_COUNT; i++) {
        autofree char *earlier = list;
        list = xasprintf("%s, %s", earlier, metrics[i].name);
    }
    return error_create("--metric: '%s' is not one of %s", optarg, list);
}

// getopt takes an optional value only after "=", so a time after a space would pass for a trail.
static struct error *check_after_split(const char *next)
{
    if (!next || access(next, F_OK) == 0)
        return NULL;
    uint64_t ns;
    struct error *error = parse_duration("--split", next, &ns);
    if (!error)
        return error_create("--split takes its time after an equals sign: --split=%s", next);
    error_destroy(error);
    return NULL;
}

static struct error *settle_format(struct options *options)
{
    bool has_parts = options->request.detail == EXPORT_SPLIT || options->request.per_process;
    if (has_parts && options->path && !strcmp(options->path, "-"))
        return error_create("parts cannot go to standard output. Name a file with -o");
    if (!options->format)
        options->format = options->path ? export_format_of_path(options->path) : export_formats;
    if (!options->format) {
        autofree char *formats = list_formats();
        return error_create("the name '%s' does not tell the format. Change its extension, or name "
                            "one with --to: %s",
                            options->path, formats);
    }
    if (options->request.per_process && !(options->format->options & EXPORT_HAS_PER_PROCESS))
        return error_create("--per-process is for gmon. For one process, use --thread pid:N");
    if (options->detail_option && !(options->format->options & EXPORT_HAS_DETAIL))
        return error_create("%s is for timelines, and means nothing for %s. To export less, use "
                            "--from and --to, --range or --thread",
                            options->detail_option, options->format->name);
    if (options->request.metric && !(options->format->options & EXPORT_HAS_METRIC))
        return error_create("--metric is for pprof and folded, and means nothing for %s",
                            options->format->name);
    if (options->request.record_types && !(options->format->options & EXPORT_HAS_RECORDS))
        return error_create("--records is for csv and ndjson, and means nothing for %s",
                            options->format->name);
    if (!options->request.record_types)
        options->request.record_types = ALL_RECORD_TYPES;
    options->reading.compares_times = options->format->options & EXPORT_HAS_TIMES;
    return NULL;
}

static struct error *parse_options(int argc, char **argv, struct options *options)
{
    static const struct option table[] = {
        { "output", required_argument, NULL, 'o' },
        { "full", no_argument, NULL, OPTION_FULL },
        { "split", optional_argument, NULL, OPTION_SPLIT },
        { "max-slices", required_argument, NULL, OPTION_MAX_SLICES },
        { "metric", required_argument, NULL, OPTION_METRIC },
        { "records", required_argument, NULL, OPTION_RECORDS },
        { "per-process", no_argument, NULL, OPTION_PER_PROCESS },
        { "help", no_argument, NULL, 'h' },
        READING_OPTIONS,
        { 0 },
    };
    struct error *error = NULL;
    for (int option; !error && (option = getopt_long(argc, argv, ":o:h", table, NULL)) != -1;) {
        switch (option) {
        case 'h':
            options->help = true;
            return NULL;
        case 'o':
            options->path = optarg;
            break;
        case OPTION_TO:
            error = take_to(options, argv);
            break;
        case OPTION_PER_PROCESS:
            options->request.per_process = true;
            break;
        case OPTION_FULL:
            options->detail_option = "--full";
            error = take_detail(&options->request, EXPORT_FULL);
            break;
        case OPTION_SPLIT:
            options->detail_option = "--split";
            error = take_detail(&options->request, EXPORT_SPLIT);
            if (!error && !options->request.part_ns)
                error = check_after_split(argv[optind]);
            break;
        case OPTION_MAX_SLICES:
            options->detail_option = "--max-slices";
            error = take_max_slices(&options->request);
            break;
        case OPTION_METRIC:
            error = take_metric(&options->request);
            break;
        case OPTION_RECORDS:
            error = parse_record_types("--records", optarg, &options->request.record_types);
            break;
        default:
            error = reading_take_option(&options->reading, option, argv);
        }
    }
    if (error)
        return error;
    if (optind == argc)
        return error_create("name the trail to export");
    return settle_format(options);
}

static char *default_path(const char *trail, const struct export_format *format)
{
    size_t size = strlen(trail);
    while (size > 1 && trail[size - 1] == '/')
        size--;
    // "." and ".." are no start for a name, so such a folder gets the file inside it.
    autofree char *trimmed = xstrndup(trail, size);
    if (!strcmp(basename(trimmed), ".") || !strcmp(basename(trimmed), ".."))
        return xasprintf("%s/job%s", trimmed, format->extensions[0]);
    const size_t extension_size = strlen(".trail");
    if (size >= extension_size && !strncmp(trail + size - extension_size, ".trail", extension_size))
        size -= extension_size;
    return xasprintf("%.*s%s", (int)size, trail, format->extensions[0]);
}

static void announce(const struct options *options, const struct export_result *result,
                     struct output_totals totals)
{
    uint64_t lost = count_lost(timeline_catalog(options->reading.timeline));
    if (lost)
        say("counts and times may be too low, since the recording lost %s event%s",
            format_count(lost).text, lost == 1 ? "" : "s");
    if (timeline_catalog(options->reading.timeline)->sources[0].has_inspection &&
        strcmp(options->format->name, "ndjson"))
        say("this format leaves out what inspect found. For that use report --format json or csv, "
            "and for warps' events export --to ndjson");
    if (result->warning)
        say("%s", result->warning);
    if (result->grain_ns)
        say("this is an overview of %s slices: those under %s are merged into summaries. For full "
            "detail use --from and --to, --range, --split or --full",
            format_count(result->selected).text, format_duration(result->grain_ns).text);
    if (result->sample_grain_ns)
        say("samples, states and waits are thinned to one in %s. For full detail use --from and "
            "--to, --range, --split or --full",
            format_duration(result->sample_grain_ns).text);
    if (result->lacks_samples)
        say("there is no room for samples, states and waits. Raise --max-slices, or use --thread, "
            "--from and --to, or --split");
    if (result->thinned_ends)
        say("there is no room for %s sends and receives, so arrows are drawn to the receives that "
            "waited longest. For all of them use --from and --to, --range, --split or --full",
            format_count(result->thinned_ends).text);
    if (result->backward_arrows)
        say("%s arrows are left out, since the clocks put their receives before their sends",
            format_count(result->backward_arrows).text);
    const struct export_request *request = &options->request;
    if (request->detail == EXPORT_SPLIT && request->task_count > 1 && !request->task)
        say("each of the launcher's %s tasks writes its share of the parts",
            format_count(request->task_count).text);
    if (!totals.file_count) // other tasks wrote them all
        return;
    autofree char *files =
        totals.file_count > 1
            ? xasprintf("%zu files, %s to %s", totals.file_count, totals.first_path,
                        totals.last_path)
            : xstrdup(strcmp(totals.first_path, "-") ? totals.first_path : "standard output");
    const struct export_format *format = options->format;
    autofree char *amount =
        format->unit ? xasprintf("%s %s%s%s%s, ", format_count(result->count).text, format->unit,
                                 result->count == 1 ? "" : "s", result->metric ? " by " : "",
                                 result->metric ? result->metric->name : "")
                     : xstrdup("");
    say("wrote %s: %s%s%s%s", files, amount, format_size(totals.size_bytes).text,
        format->advice ? ". " : "", format->advice ? format->advice : "");
}

static struct error *export(struct options *options, char **trails, int trail_count)
{
    struct error *error = reading_open(&options->reading, trails, trail_count);
    if (error)
        return error;
    // One trail may well be this task's own, which no other task would finish.
    struct job_place place = timeline_catalog(options->reading.timeline)->source_count > 1
                                 ? launcher_own_place()
                                 : (struct job_place){ 0 };
    options->request.task = place.rank;
    options->request.task_count = place.size;
    options->request.timeline = options->reading.timeline;
    options->request.selection = options->reading.selection;
    autofree char *path =
        options->path ? xstrdup(options->path) : default_path(trails[0], options->format);
    struct output *output = output_create(path, timeline_catalog(options->reading.timeline));
    struct export_result result = { 0 };
    error = options->format->write(&options->request, output, &result);
    if (!error)
        error = output_commit(output);
    if (!error) {
        reading_warn(&options->reading);
        autofree char *clocks = job_clock_describe(timeline_catalog(options->reading.timeline));
        if (clocks && options->reading.compares_times && !place.rank)
            say("%s", clocks);
        announce(options, &result, output_totals(output));
        autofree char *first = NULL;
        size_t stale = output_find_stale_parts(output, &first);
        if (stale)
            say("%s part%s of an earlier export %s still there, from %s on",
                format_count(stale).text, stale == 1 ? "" : "s", stale == 1 ? "is" : "are", first);
    }
    free(result.warning);
    output_destroy(output);
    return error;
}

int command_export(int argc, char **argv)
{
    struct options options = { .request.max_slices = EXPORT_DEFAULT_MAX_SLICES };
    struct error *error = parse_options(argc, argv, &options);
    bool misused = error != NULL;
    if (options.help)
        print_help();
    else if (!misused && options.format)
        error = export(&options, argv + optind, argc - optind);
    reading_deinit(&options.reading);
    return misused ? fail_usage("export", error) : finish(error);
}
