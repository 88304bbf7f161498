#include "cli/sampling_options.h"

#include "base/memory.h"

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
