#include "cli/record_flags.h"

#include "base/units.h"
#include "record/sensors/counters.h"
#include "report/short_names.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>

enum {
    HELP_COLUMN = 24
};

static struct error *parse_span(const char *flag, const char *text, uint64_t *ret_ns)
{
    struct error *error = parse_duration(flag, text, ret_ns);
    return error || *ret_ns ? error : error_create("%s must be longer than 0", flag);
}

// `choices` reads "a, b or c", and the result counts those from 0.
static struct error *parse_choice(const char *flag, const char *choices, const char *text,
                                  unsigned *ret)
{
    autofree char *words = xstrdup(choices);
    char *rest = NULL;
    *ret = 0;
    for (char *word = strtok_r(words, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        if (!strcmp(word, "or"))
            continue;
        if (!strcasecmp(word, text))
            return NULL;
        ++*ret;
    }
    *ret = 0;
    return error_create("%s takes %s, not '%s'", flag, choices, text);
}

static struct error *parse_either(const char *flag, const char *choices, const char *text,
                                  bool *ret_is_second)
{
    unsigned choice;
    struct error *error = parse_choice(flag, choices, text, &choice);
    *ret_is_second = choice;
    return error;
}

static struct error *take_help(struct record_request *request, const char *text)
{
    (void)text;
    request->wants_help = true;
    return NULL;
}

static struct error *take_output(struct record_request *request, const char *text)
{
    request->options.path = text;
    return strcmp(text, "-") ? NULL
                             : error_create("standard output is the command's, so -o needs a file");
}

static struct error *take_pid(struct record_request *request, const char *text)
{
    char *end;
    long long pid = strtoll(text, &end, 10);
    if (request->options.pid ||
        (end > text && *end && strchr(", \n", *end) && isdigit((unsigned char)end[1])))
        return error_create("--pid takes one process");
    if (*end || pid < 1 || pid > INT32_MAX)
        return error_create("--pid takes a process's number, not '%s'", text);
    request->options.pid = (uint32_t)pid;
    return NULL;
}

static struct error *take_ranks(struct record_request *request, const char *text)
{
    request->options.ranks = &request->ranks;
    return rank_set_parse("--ranks", text, &request->ranks);
}

static struct error *take_python(struct record_request *request, const char *text)
{
    (void)text;
    request->options.traces_python = true;
    return NULL;
}

static struct error *take_hot(struct record_request *request, const char *text)
{
    static const enum hot_policy policies[] = { HOT_TIME, HOT_COUNT, HOT_OFF };
    unsigned choice;
    struct error *error = parse_choice("--hot", "time, count or off", text, &choice);
    request->options.hot = policies[choice];
    return error;
}

static struct error *add_to_filter(struct record_request *request, bool skips, const char *text)
{
    request->options.filter = &request->filter;
    request->filter.plain_symbol = plain_symbol;
    return function_filter_add(&request->filter, skips, text);
}

static struct error *take_only(struct record_request *request, const char *text)
{
    return add_to_filter(request, false, text);
}

static struct error *take_skip(struct record_request *request, const char *text)
{
    return add_to_filter(request, true, text);
}

static struct error *take_sample_rate(struct record_request *request, const char *text)
{
    char *unit;
    double hz = strtod(text, &unit);
    bool is_kilo = *unit == 'k' || *unit == 'K';
    hz *= is_kilo ? 1000 : 1;
    unit += is_kilo;
    if ((*unit && strcasecmp(unit, "Hz") != 0) || !(hz >= 1 && hz <= RECORD_MAX_SAMPLE_RATE_HZ))
        return error_create("--sample-rate takes a number from 1 to %d, not '%s'%s",
                            RECORD_MAX_SAMPLE_RATE_HZ, text,
                            *text == '0' && hz == 0 ? ". For no samples, use --sampler off" : "");
    request->options.sample_rate_hz = (uint32_t)hz;
    request->names_sampling = true;
    return NULL;
}

static struct error *take_sampler(struct record_request *request, const char *text)
{
    static const enum sampler_kind kinds[] = { SAMPLER_AUTO, SAMPLER_PERF, SAMPLER_TIMER,
                                               SAMPLER_OFF };
    unsigned choice;
    struct error *error = parse_choice("--sampler", "auto, perf, timer or off", text, &choice);
    request->options.sampler = kinds[choice];
    request->names_sampling = true;
    return error;
}

static struct error *take_debug_folder(struct record_request *request, const char *text)
{
    DIR *folder = opendir(text);
    if (!folder)
        return error_from_errno(errno, "cannot use --debug-dir %s", text);
    closedir(folder);
    *vector_push(&request->debug_folders) = text;
    return NULL;
}

static struct error *take_waits(struct record_request *request, const char *text)
{
    autofree char *list = xstrdup(text);
    char *rest = NULL;
    // An empty list is refused as the word that it is.
    char *word = strtok_r(list, ", ", &rest);
    for (word = word ? word : list; word; word = strtok_r(NULL, ", ", &rest)) {
        unsigned choice;
        struct error *error = parse_choice("--waits", "locks, io or all", word, &choice);
        if (error)
            return error;
        request->options.watches_locks |= choice != 1;
        request->options.watches_io |= choice != 0;
    }
    return NULL;
}

static struct error *take_sensor_interval(struct record_request *request, const char *text)
{
    return parse_span("--sensor-interval", text, &request->options.sensor_interval_ns);
}

static struct error *take_no_sensors(struct record_request *request, const char *text)
{
    (void)text;
    request->options.sensor_interval_ns = 0;
    return NULL;
}

static struct error *take_counters(struct record_request *request, const char *text)
{
    return counters_parse(text, &request->options.counters);
}

static struct error *take_gpu(struct record_request *request, const char *text)
{
    return parse_either("--gpu", "auto or none", text, &request->options.leaves_gpus_alone);
}

static struct error *take_api(struct record_request *request, const char *text)
{
    return parse_either("--api", "default or all", text, &request->options.wants_all_calls);
}

static struct error *take_delay(struct record_request *request, const char *text)
{
    return parse_duration("--delay", text, &request->options.delay_ns);
}

static struct error *take_duration(struct record_request *request, const char *text)
{
    return parse_span("--duration", text, &request->options.duration_ns);
}

static struct error *take_max_size(struct record_request *request, const char *text)
{
    struct error *error = parse_size("--max-size", text, &request->options.max_size_bytes);
    if (!error && request->options.max_size_bytes < RECORD_MIN_SIZE_BYTES)
        return error_create("--max-size must be at least %dK", RECORD_MIN_SIZE_BYTES >> 10);
    return error;
}

static struct error *take_keep_last(struct record_request *request, const char *text)
{
    return parse_span("--keep-last", text, &request->options.keep_last_ns);
}

static struct error *take_slow_range(struct record_request *request, const char *text)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return error_create("--save-if-slow takes a range's name and a time, as in frame=50ms");
    struct slow_range *range = vector_push(&request->slow_ranges);
    range->name = xstrndup(text, (size_t)(equals - text));
    return parse_duration("--save-if-slow", equals + 1, &range->longer_than_ns);
}

static struct error *take_on_full(struct record_request *request, const char *text)
{
    return parse_either("--on-full", "wait or drop", text, &request->options.drops_when_full);
}

static struct error *take_linger(struct record_request *request, const char *text)
{
    return parse_duration("--linger", text, &request->options.linger_ns);
}

static struct error *take_no_tsc(struct record_request *request, const char *text)
{
    (void)text;
    request->options.avoids_tsc = true;
    return NULL;
}

// clang-format off
const struct record_flag record_flags[] = {
    { "output", "FILE", take_output, "the trail (default: the command's name with .trail). Under mpirun or\n"
      "srun, a folder for every rank's trail (default: with .trails)",
      .heading = "Options", .letter = 'o', .suits_pid = true },
    { "pid", "PID", take_pid, "sample a running process, until it ends, Ctrl-C or --duration",
      .suits_pid = true },
    { "ranks", "LIST", take_ranks,
      .help = "record only these ranks of a job, as in 0,4-7; the others just run" },
    { "help", NULL, take_help, "show this", .letter = 'h', .suits_pid = true },

    { "python", NULL, take_python,
      "trace Python functions and PyTorch operators; it takes samples too\n"
      "only with --sampler or --sample-rate", .heading = "Function calls" },
    { "hot", "time|count|off", take_hot,
      .help = "what to do with functions that prove frequent and short: time them\n"
              "(default), only count their calls, or patch their hooks out" },
    { "only", "PATTERN", take_only,
      .help = "trace only these functions: 'parse_*', lib:libz.so, file:lexer.c, or\n"
              "@FILE for a list. May be repeated" },
    { "skip", "PATTERN", take_skip, .help = "do not trace these" },

    { "sample-rate", "HZ", take_sample_rate,
      "samples for each second of a thread's CPU time (default: 1000)",
      .heading = "Samples, waits and resources", .suits_pid = true },
    { "sampler", "auto|perf|timer|off", take_sampler,
      "auto uses perf events, and CPU-time timers where those are refused", .suits_pid = true },
    { "debug-dir", "DIR", take_debug_folder,
      "look there too for separate debug files; may be repeated", .suits_pid = true },
    { "waits", "locks|io|all", take_waits,
      .help = "also record who waited where: for contended locks and other threads,\n"
              "or in blocking I/O calls and sleeps" },
    { "sensor-interval", "TIME", take_sensor_interval,
      "how often to read memory, I/O and GPU load (default: 100ms)", .suits_pid = true },
    { "no-sensors", NULL, take_no_sensors, "do not read them", .suits_pid = true },
    { "counters", "NAME,...", take_counters,
      "also count these perf events, such as cycles,cache-misses", .suits_pid = true },

    { "gpu", "auto|none", take_gpu, "none leaves the vendors' tracing interfaces to the program",
      .heading = "GPUs" },
    { "api", "default|all", take_api,
      .help = "the GPU API calls to record (default: those that enqueue, allocate\n"
              "or wait)" },

    { "delay", "TIME", take_delay, "keep nothing until this much time has passed",
      .heading = "Long runs", .suits_pid = true },
    { "duration", "TIME", take_duration, "stop recording after this long; the command runs on",
      .suits_pid = true },
    { "max-size", "SIZE", take_max_size,
      "stop recording at this size; with --keep-last, the memory to use\n"
      "(default there: 256M)", .suits_pid = true },
    { "keep-last", "TIME", take_keep_last,
      "hold only the latest events, in memory. Write them at the end, and to\n"
      "a numbered file whenever ticktrail gets SIGUSR2", .suits_pid = true },
    { "save-if-slow", "NAME=TIME", take_slow_range,
      .help = "with --keep-last, also write them when a range takes longer than that" },

    { "on-full", "wait|drop", take_on_full,
      "what a thread does when it outruns the recorder (default: wait)",
      .heading = "Seldom needed" },
    { "linger", "TIME", take_linger,
      .help = "how long to wait for children that outlive the command (default: 2s)" },
    { "no-tsc", NULL, take_no_tsc, "read the system's clock, even where the TSC is sound",
      .suits_pid = true },
};
// clang-format on

const size_t record_flag_count = COUNT_OF(record_flags);

void record_flag_print_help(const struct record_flag *flag)
{
    if (flag->heading)
        printf("\n%s:\n", flag->heading);
    int used = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
    used += printf("--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
    if (used + 2 > HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    for (const char *line = flag->help; *line; used = 0) {
        int size = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - used, "", size, line);
        line += size + (line[size] != 0);
    }
}

void record_flags_print_help(void)
{
    for (size_t i = 0; i < record_flag_count; i++)
        record_flag_print_help(&record_flags[i]);
}
