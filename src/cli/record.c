#include "record/record.h"

#include "base/units.h"
#include "base/vector.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/sampling_options.h"
#include "cli/waits_option.h"
#include "record/function_filter.h"
#include "record/sensors/counters.h"
#include "report/short_names.h"

#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

// As env(1) and timeout(1) have them.
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

static const char help[] =
    "Usage: ticktrail record [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "       ticktrail record [OPTION...] --pid PID\n\n"
    "Runs the command, and writes its samples, function calls, markers and GPU work to a trail.\n"
    "It ends as the command did. Its own messages go to stderr.\n\n"
    "Options:\n"
    "  -o, --output FILE     the trail (default: the command's name with .trail)\n"
    "  --python              trace Python functions and PyTorch operators; it takes samples too\n"
    "                        only with --sampler or --sample-rate\n"
    "  --hot time|count|off  what to do with functions that prove frequent and short: time them\n"
    "                        (default), only count their calls, or patch their hooks out\n"
    "  --only PATTERN        trace only these functions: 'parse_*', lib:libz.so, file:lexer.c, or\n"
    "                        @FILE for a list. May be repeated\n"
    "  --skip PATTERN        do not trace these\n"
    "  --waits locks|io|all  also record who waited where: for contended locks and other threads,\n"
    "                        or in blocking I/O calls and sleeps\n"
    "  --delay TIME          keep nothing until this much time has passed\n"
    "  --duration TIME       stop recording after this long; the command runs on\n"
    "  --max-size SIZE       stop recording at this size; with --keep-last, the memory to use\n"
    "                        (default there: 256M)\n"
    "  --keep-last TIME      hold only the latest events, in memory. Write them at the end, and "
    "to\n"
    "                        a numbered file whenever ticktrail gets SIGUSR2\n"
    "  --save-if-slow NAME=TIME\n"
    "                        with --keep-last, also write them when a range takes longer than "
    "that\n"
    "  --gpu auto|none       none leaves the vendors' tracing interfaces to the program\n"
    "  --api default|all     the GPU API calls to record (default: those that enqueue, allocate\n"
    "                        or wait)\n"
    "  --sensor-interval TIME\n"
    "                        how often to read memory, I/O and GPU load (default: 100ms)\n"
    "  --no-sensors          do not read them\n"
    "  --counters NAME,...   also count these perf events, such as cycles,cache-misses\n"
    "  --on-full wait|drop   what a thread does when it outruns the recorder (default: wait)\n"
    "  --linger TIME         how long to wait for children that outlive the command (default: 2s)\n"
    "  --pid PID             sample a running process, until it ends, Ctrl-C or --duration\n"
    "  --sample-rate HZ      samples for each second of a thread's CPU time (default: 1000)\n"
    "  --sampler auto|perf|timer|off\n"
    "                        auto uses perf events, and CPU-time timers where those are refused\n"
    "  --debug-dir DIR       look there too for separate debug files; may be repeated\n"
    "  --no-tsc              read the system's clock, even where the TSC is sound\n\n"
    "Examples:\n"
    "  ticktrail record -- ./app input.txt\n"
    "  ticktrail record -o train.trail --delay 1min --duration 10s -- python train.py\n"
    "  ticktrail record --keep-last 30s --save-if-slow frame=50ms -- ./game\n";

enum {
    OPTION_DELAY = 256,
    OPTION_DURATION,
    OPTION_MAX_SIZE,
    OPTION_KEEP_LAST,
    OPTION_SAVE_IF_SLOW,
    OPTION_GPU,
    OPTION_API,
    OPTION_SENSOR_INTERVAL,
    OPTION_NO_SENSORS,
    OPTION_COUNTERS,
    OPTION_ON_FULL,
    OPTION_PYTHON,
    OPTION_HOT,
    OPTION_ONLY,
    OPTION_SKIP,
    OPTION_WAITS,
    OPTION_LINGER,
    OPTION_DEBUG_DIR,
    OPTION_NO_TSC,
    OPTION_SAMPLE_RATE,
    OPTION_SAMPLER,
    OPTION_PID,
};

static const struct option long_options[] = {
    { "help", no_argument, NULL, 'h' },
    { "output", required_argument, NULL, 'o' },
    { "delay", required_argument, NULL, OPTION_DELAY },
    { "duration", required_argument, NULL, OPTION_DURATION },
    { "max-size", required_argument, NULL, OPTION_MAX_SIZE },
    { "keep-last", required_argument, NULL, OPTION_KEEP_LAST },
    { "save-if-slow", required_argument, NULL, OPTION_SAVE_IF_SLOW },
    { "gpu", required_argument, NULL, OPTION_GPU },
    { "api", required_argument, NULL, OPTION_API },
    { "sensor-interval", required_argument, NULL, OPTION_SENSOR_INTERVAL },
    { "no-sensors", no_argument, NULL, OPTION_NO_SENSORS },
    { "counters", required_argument, NULL, OPTION_COUNTERS },
    { "on-full", required_argument, NULL, OPTION_ON_FULL },
    { "python", no_argument, NULL, OPTION_PYTHON },
    { "hot", required_argument, NULL, OPTION_HOT },
    { "only", required_argument, NULL, OPTION_ONLY },
    { "skip", required_argument, NULL, OPTION_SKIP },
    { "waits", required_argument, NULL, OPTION_WAITS },
    { "linger", required_argument, NULL, OPTION_LINGER },
    { "debug-dir", required_argument, NULL, OPTION_DEBUG_DIR },
    { "no-tsc", no_argument, NULL, OPTION_NO_TSC },
    { "sample-rate", required_argument, NULL, OPTION_SAMPLE_RATE },
    { "pid", required_argument, NULL, OPTION_PID },
    { "sampler", required_argument, NULL, OPTION_SAMPLER },
    { 0 },
};

struct request {
    struct record_options options;
    VECTOR(struct slow_range) slow_ranges;
    struct function_filter filter;
    VECTOR(const char *) debug_folders;
    char *default_path, *guest_directory;
    bool wants_help, names_sampling;
};

static void request_deinit(struct request *request)
{
    vector_for_each (range, &request->slow_ranges)
        free((char *)range->name);
    vector_deinit(&request->slow_ranges);
    function_filter_deinit(&request->filter);
    vector_deinit(&request->debug_folders);
    free(request->default_path);
    free(request->guest_directory);
}

static struct error *parse_span(const char *option, uint64_t *ret_ns)
{
    struct error *error = parse_duration(option, optarg, ret_ns);
    return error || *ret_ns ? error : error_create("%s must be longer than 0", option);
}

static struct error *parse_choice(const char *option, const char *usual, const char *other,
                                  bool *ret_is_other)
{
    *ret_is_other = !strcasecmp(optarg, other);
    if (*ret_is_other || !strcasecmp(optarg, usual))
        return NULL;
    return error_create("%s takes %s or %s, not '%s'", option, usual, other, optarg);
}

static struct error *parse_max_size(uint64_t *ret_bytes)
{
    struct error *error = parse_size("--max-size", optarg, ret_bytes);
    if (!error && *ret_bytes < RECORD_MIN_SIZE_BYTES)
        return error_create("--max-size must be at least %dK", RECORD_MIN_SIZE_BYTES >> 10);
    return error;
}

static struct error *parse_slow_range(struct request *request)
{
    const char *equals = strrchr(optarg, '=');
    if (!equals || equals == optarg)
        return error_create("--save-if-slow takes a range's name and a time, as in frame=50ms");
    struct slow_range *range = vector_push(&request->slow_ranges);
    range->name = xstrndup(optarg, (size_t)(equals - optarg));
    return parse_duration("--save-if-slow", equals + 1, &range->longer_than_ns);
}

static struct error *parse_hot(enum hot_policy *ret)
{
    static const char *const words[] = {
        [HOT_TIME] = "time", [HOT_COUNT] = "count", [HOT_OFF] = "off"
    };
    for (*ret = 0; *ret < COUNT_OF(words); ++*ret)
        if (!strcasecmp(optarg, words[*ret]))
            return NULL;
    return error_create("--hot takes time, count or off, not '%s'", optarg);
}

static struct error *parse_debug_folder(struct request *request)
{
    DIR *folder = opendir(optarg);
    if (!folder)
        return error_from_errno(errno, "cannot use --debug-dir %s", optarg);
    closedir(folder);
    *vector_push(&request->debug_folders) = optarg;
    request->options.debug_folders = request->debug_folders.items;
    request->options.debug_folder_count = request->debug_folders.count;
    return NULL;
}

static struct error *take_option(struct request *request, int option, char **argv)
{
    struct record_options *options = &request->options;
    switch (option) {
    case 'h':
        request->wants_help = true;
        return NULL;
    case 'o':
        options->path = optarg;
        return strcmp(optarg, "-")
                   ? NULL
                   : error_create("standard output is the command's, so -o needs a file");
    case OPTION_DELAY:
        return parse_duration("--delay", optarg, &options->delay_ns);
    case OPTION_DURATION:
        return parse_span("--duration", &options->duration_ns);
    case OPTION_MAX_SIZE:
        return parse_max_size(&options->max_size_bytes);
    case OPTION_KEEP_LAST:
        return parse_span("--keep-last", &options->keep_last_ns);
    case OPTION_SAVE_IF_SLOW:
        return parse_slow_range(request);
    case OPTION_GPU:
        return parse_choice("--gpu", "auto", "none", &options->leaves_gpus_alone);
    case OPTION_API:
        return parse_choice("--api", "default", "all", &options->wants_all_calls);
    case OPTION_SENSOR_INTERVAL:
        return parse_span("--sensor-interval", &options->sensor_interval_ns);
    case OPTION_NO_SENSORS:
        options->sensor_interval_ns = 0;
        return NULL;
    case OPTION_COUNTERS:
        return counters_parse(optarg, &options->counters);
    case OPTION_ON_FULL:
        return parse_choice("--on-full", "wait", "drop", &options->drops_when_full);
    case OPTION_PYTHON:
        options->traces_python = true;
        return NULL;
    case OPTION_HOT:
        return parse_hot(&options->hot);
    case OPTION_ONLY:
    case OPTION_SKIP:
        options->filter = &request->filter;
        request->filter.plain_symbol = plain_symbol;
        return function_filter_add(&request->filter, option == OPTION_SKIP, optarg);
    case OPTION_WAITS:
        return parse_waits(optarg, options);
    case OPTION_LINGER:
        return parse_duration("--linger", optarg, &options->linger_ns);
    case OPTION_SAMPLE_RATE:
        request->names_sampling = true;
        return parse_sample_rate(optarg, &options->sample_rate_hz);
    case OPTION_PID:
        return parse_pid(optarg, &options->pid);
    case OPTION_SAMPLER:
        request->names_sampling = true;
        return parse_sampler(optarg, &options->sampler);
    case OPTION_DEBUG_DIR:
        return parse_debug_folder(request);
    case OPTION_NO_TSC:
        options->avoids_tsc = true;
        return NULL;
    default:
        return option_error(option, argv);
    }
}

static struct error *parse(struct request *request, int argc, char **argv)
{
    struct record_options *options = &request->options;
    const char *for_commands = NULL;
    for (int option, i = 0; (option = getopt_long(argc, argv, "+:ho:", long_options, &i)) != -1;) {
        if (!suits_pid(long_options[i].name))
            for_commands = long_options[i].name;
        struct error *error = take_option(request, option, argv);
        if (error || request->wants_help)
            return error;
    }
    if (options->pid) {
        if (!options->path)
            options->path = request->default_path = trail_name_for_pid(options->pid);
        options->command = argv + optind;
        return check_pid_options(options, for_commands);
    }
    if (optind == argc)
        return error_create("no command to record, as in: ticktrail record -- ./app");
    if (options->counters && !options->sensor_interval_ns)
        return error_create("--counters cannot be used with --no-sensors");
    if (request->slow_ranges.count && !options->keep_last_ns)
        return error_create("--save-if-slow needs --keep-last");
    vector_for_each (range, &request->slow_ranges)
        if (range->longer_than_ns >= options->keep_last_ns)
            return error_create("--keep-last is too short to hold a slow '%s'", range->name);
    // Samples would show little but the interpreter, and naming them costs more than the tracing.
    if (options->traces_python && !request->names_sampling)
        options->sampler = SAMPLER_OFF;
    options->command = argv + optind;
    options->slow_ranges = request->slow_ranges.items;
    options->slow_range_count = request->slow_ranges.count;
    if (!options->path)
        options->path = request->default_path = xasprintf("%s.trail", basename(argv[optind]));
    return NULL;
}

static int end_like_command(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    prctl(PR_SET_DUMPABLE, 0); // our core must not replace the command's
    signal(number, SIG_DFL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    return 128 + number; // process 1 of a container cannot be killed
}

int command_record(int argc, char **argv)
{
    cleanup(request_deinit) struct request request = {
        .options.linger_ns = RECORD_DEFAULT_LINGER_S * 1000000000ULL,
        .options.sampler = SAMPLER_AUTO,
        .options.sample_rate_hz = RECORD_DEFAULT_SAMPLE_RATE_HZ,
        .options.sensor_interval_ns = RECORD_DEFAULT_SENSOR_INTERVAL_NS,
    };
    struct error *error = parse(&request, argc, argv);
    if (error)
        return fail_usage("record", error);
    if (request.wants_help) {
        fputs(help, stdout);
        return finish(NULL);
    }
    if ((error = installed_path(GUEST_DIRECTORY, &request.guest_directory))) {
        error_report(error);
        return EXIT_OWN_FAILURE;
    }
    request.options.guest_directory = request.guest_directory;

    int wait_status;
    if (!(error = record_run(&request.options, &wait_status)))
        return end_like_command(wait_status);
    int cause = error->errno_value;
    error_report(error);
    return !cause ? EXIT_OWN_FAILURE : cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
