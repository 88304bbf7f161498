#include "timeline/job_clock.h"

#include "base/memory.h"
#include "base/units.h"

#include <sys/param.h>

struct clock_quality job_clock_quality(const struct job_clock *clock)
{
    struct clock_quality quality = { 0 };
    for (const struct boot_clock *host = clock->hosts; host < clock->hosts + clock->host_count;
         host++) {
        if (host->uncertainty_ns == UNCERTAINTY_UNKNOWN) {
            quality.unbounded_count++;
            continue;
        }
        quality.uncertainty_ns = MAX(quality.uncertainty_ns, host->uncertainty_ns);
        quality.typical_uncertainty_ns =
            MAX(quality.typical_uncertainty_ns, host->typical_uncertainty_ns);
    }
    return quality;
}

char *job_clock_describe(const struct timeline_catalog *catalog)
{
    const struct job_clock *clock = catalog->clock;
    if (!has_several_clocks(catalog))
        return NULL;
    struct short_text hosts = format_count(clock->host_count);
    if (!clock->meeting_count || clock->is_contradictory)
        return xasprintf(
            "%s hosts are aligned by their wall clocks alone, whose error is unknown%s", hosts.text,
            clock->is_contradictory ? ": no clocks fit their messages" : "");
    struct clock_quality quality = job_clock_quality(clock);
    if (quality.unbounded_count == clock->host_count - 1)
        return xasprintf("%s hosts are aligned so that no message arrives before it was sent. None "
                         "went both ways, so the error is unknown",
                         hosts.text);
    autofree char *rest =
        quality.unbounded_count
            ? xasprintf(". The error of %s of them is unknown, for lack of messages both ways",
                        format_count(quality.unbounded_count).text)
            : xstrdup("");
    return xasprintf("%s hosts are aligned by %s%s messages and collectives, typically to within "
                     "%s and at worst %s%s",
                     hosts.text, clock->is_sampled ? "a sample of " : "",
                     format_count(clock->meeting_count).text,
                     format_duration(quality.typical_uncertainty_ns).text,
                     format_duration(quality.uncertainty_ns).text, rest);
}
