#include "cli/sampling_options.h"

#include "record/sampling/proc_files.h"

#include <ctype.h>
#include <strings.h>

struct error *parse_sample_rate(const char *text, uint32_t *ret_hz)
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
    *ret_hz = (uint32_t)hz;
    return NULL;
}

struct error *parse_sampler(const char *text, enum sampler_kind *ret)
{
    static const char *const names[] = { [SAMPLER_OFF] = "off",
                                         [SAMPLER_AUTO] = "auto",
                                         [SAMPLER_PERF] = "perf",
                                         [SAMPLER_TIMER] = "timer" };
    for (*ret = 0; *ret < COUNT_OF(names); ++*ret)
        if (!strcasecmp(text, names[*ret]))
            return NULL;
    return error_create("--sampler takes auto, perf, timer or off, not '%s'", text);
}

struct error *parse_pid(const char *text, uint32_t *ret)
{
    char *end;
    long long pid = strtoll(text, &end, 10);
    if (*ret || (end > text && *end && strchr(", \n", *end) && isdigit((unsigned char)end[1])))
        return error_create("--pid takes one process");
    if (*end || pid < 1 || pid > INT32_MAX)
        return error_create("--pid takes a process's number, not '%s'", text);
    *ret = (uint32_t)pid;
    return NULL;
}

bool suits_pid(const char *option)
{
    static const char *const suited[] = {
        "help",        "output",  "delay",  "duration",  "max-size", "keep-last",       "pid",
        "sample-rate", "sampler", "no-tsc", "debug-dir", "counters", "sensor-interval", "no-sensors"
    };
    for (size_t i = 0; i < COUNT_OF(suited); i++)
        if (!strcmp(option, suited[i]))
            return true;
    return false;
}

struct error *check_pid_options(const struct record_options *options, const char *unsuited)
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

char *trail_name_for_pid(uint32_t pid)
{
    // The process chooses its name, which must not choose our folder.
    struct proc_thread process;
    proc_read_thread(pid, pid, &process);
    for (char *at = process.name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == process.name || !strchr("+-.", *at)))
            *at = '_';
    return xasprintf("%s-%u.trail", process.name, pid);
}
