#include "report/clock_facts.h"

#include "report/layout.h"
#include "timeline/job_clock.h"

void print_clocks(size_t width, const struct timeline_catalog *catalog)
{
    autofree char *description = job_clock_describe(catalog);
    if (description)
        print_field(width, "Clocks", "%s", description);
}

static json_t *json_uncertainty(uint64_t ns)
{
    return ns == UNCERTAINTY_UNKNOWN ? json_null() : json_count(ns);
}

static json_t *json_host(const struct boot_clock *host)
{
    static const char *const bases[] = { [BASIS_WALL] = "wall_clock",
                                         [BASIS_ONE_WAY] = "one_way",
                                         [BASIS_MESSAGES] = "messages",
                                         [BASIS_REFERENCE] = "reference" };
    bool is_measured = host->uncertainty_ns != UNCERTAINTY_UNKNOWN;
    // clang-format off
    return json_pack(
        "{so ss sI so so so so}",
        "host", json_text(host->host),
        "basis", bases[host->basis],
        "shift_ns", (json_int_t)host->shift_ns,
        "wall_ahead_ns", is_measured ? json_integer(host->wall_ahead_ns) : json_null(),
        "drift_ppm", is_measured ? json_real(host->drift * 1e6) : json_null(),
        "uncertainty_ns", json_uncertainty(host->uncertainty_ns),
        "typical_uncertainty_ns", json_uncertainty(host->typical_uncertainty_ns));
    // clang-format on
}

void write_clocks(struct json_writer *writer, const struct timeline_catalog *catalog)
{
    const struct job_clock *clock = catalog->clock;
    if (!has_several_clocks(catalog))
        return;
    struct clock_quality quality = job_clock_quality(clock);
    struct json_writer members = begin_object(writer, "clocks");
    write_member(&members, "messages", json_count(clock->meeting_count));
    write_member(&members, "sampled", json_boolean(clock->is_sampled));
    write_member(&members, "contradictory", json_boolean(clock->is_contradictory));
    write_member(&members, "max_drift_ppm",
                 clock->meeting_count ? json_count((uint64_t)(clock->max_drift * 1e6 + 0.5))
                                      : json_null());
    write_member(&members, "uncertainty_ns",
                 quality.unbounded_count ? json_null() : json_count(quality.uncertainty_ns));
    write_member(&members, "typical_uncertainty_ns",
                 quality.unbounded_count ? json_null()
                                         : json_count(quality.typical_uncertainty_ns));
    begin_list(&members, "hosts");
    for (size_t i = 0; i < clock->host_count; i++)
        write_row(&members, json_host(&clock->hosts[i]));
    end_list(&members);
    end_object(&members);
}
