#include "cli/record_request.h"

#include "cli/commands.h"
#include "cli/record_flags.h"
#include "record/sampling/proc_files.h"

#include <ctype.h>
#include <getopt.h>

enum {
    FIRST_FLAG = 256 // getopt_long() gives this plus the flag's index
};

// `ret_unsuited` is left alone unless a flag is given that does not suit --pid.
static struct error *take_flags(struct record_request *request, int argc, char **argv,
                                const char **ret_unsuited)
{
    autofree struct option *options = xcalloc(record_flag_count + 1, sizeof(*options));
    for (size_t i = 0; i < record_flag_count; i++)
        options[i] = (struct option){ record_flags[i].name,
                                      record_flags[i].value ? required_argument : no_argument, NULL,
                                      record_flags[i].letter ? record_flags[i].letter
                                                             : FIRST_FLAG + (int)i };
    for (int code; (code = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1;) {
        size_t i = 0;
        while (i < record_flag_count && options[i].val != code)
            i++;
        if (i == record_flag_count)
            return option_error(code, argv);
        if (!record_flags[i].suits_pid)
            *ret_unsuited = record_flags[i].name;
        struct error *error = record_flags[i].take(request, optarg);
        if (error || request->wants_help)
            return error;
    }
    return NULL;
}

static struct error *check_pid(const struct record_options *options, const char *unsuited)
{
    if (*options->command)
        return error_create("give either --pid or a command, not both ('%s')", *options->command);
    if (unsuited)
        return error_create("--%s needs a command that ticktrail starts: --pid only samples",
                            unsuited);
    if (options->sampler != SAMPLER_AUTO && options->sampler != SAMPLER_PERF)
        return error_create("--pid samples through perf events, so --sampler must be auto or perf");
    return NULL;
}

static struct error *check(const struct record_request *request, const char *unsuited)
{
    const struct record_options *options = &request->options;
    if (options->counters && !options->sensor_interval_ns)
        return error_create("--counters cannot be used with --no-sensors");
    if (options->pid)
        return check_pid(options, unsuited);
    if (!*options->command)
        return error_create("no command to record, as in: ticktrail record -- ./app");
    if (request->slow_ranges.count && !options->keep_last_ns)
        return error_create("--save-if-slow needs --keep-last");
    vector_for_each (range, &request->slow_ranges)
        if (range->longer_than_ns >= options->keep_last_ns)
            return error_create("--keep-last is too short to hold a slow '%s'", range->name);
    return NULL;
}

static struct error *take_place(struct record_options *options)
{
    struct job_place own = options->place = launcher_own_place();
    uint32_t first = options->ranks ? options->ranks->runs.items[0].first : 0;
    options->is_quiet = own.launcher && own.rank != first;
    if (own.launcher && first >= own.size)
        return error_create("--ranks chooses none of this job's, which are 0 to %u", own.size - 1);
    return NULL;
}

static char *default_path(const struct record_options *options)
{
    if (!options->pid)
        return xasprintf("%s.trail%s", basename(*options->command),
                         options->place.launcher ? "s" : "");
    // The process chooses its name, which must not choose our folder.
    struct proc_thread process;
    proc_read_thread(options->pid, options->pid, &process);
    for (char *at = process.name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == process.name || !strchr("+-.", *at)))
            *at = '_';
    return xasprintf("%s-%u.trail", process.name, options->pid);
}

struct error *record_request_parse(struct record_request *request, int argc, char **argv)
{
    *request = (struct record_request){
        .options = { .linger_ns = RECORD_DEFAULT_LINGER_S * 1000000000ULL,
                     .sampler = SAMPLER_AUTO,
                     .sample_rate_hz = RECORD_DEFAULT_SAMPLE_RATE_HZ,
                     .sensor_interval_ns = RECORD_DEFAULT_SENSOR_INTERVAL_NS },
    };
    struct record_options *options = &request->options;
    const char *unsuited = NULL;
    struct error *error = take_flags(request, argc, argv, &unsuited);
    options->command = argv + optind;
    if (error || request->wants_help || (error = check(request, unsuited)))
        return error;
    // Samples would show little but the interpreter, and naming them costs more than the tracing.
    if (options->traces_python && !request->names_sampling)
        options->sampler = SAMPLER_OFF;
    return record_request_complete(request);
}

struct error *record_request_complete(struct record_request *request)
{
    struct record_options *options = &request->options;
    options->slow_ranges = request->slow_ranges.items;
    options->slow_range_count = request->slow_ranges.count;
    options->debug_folders = request->debug_folders.items;
    options->debug_folder_count = request->debug_folders.count;
    struct error *error = options->pid ? NULL : take_place(options);
    if (error)
        return error;
    if (!options->path)
        options->path = request->default_path = default_path(options);
    return NULL;
}

void record_request_deinit(struct record_request *request)
{
    vector_for_each (range, &request->slow_ranges)
        free((char *)range->name);
    vector_deinit(&request->slow_ranges);
    vector_deinit(&request->debug_folders);
    function_filter_deinit(&request->filter);
    rank_set_deinit(&request->ranks);
    free(request->default_path);
}
