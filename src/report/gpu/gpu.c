#include "report/gpu/analysis.h"

enum {
    QUICK_SLICES = 100000
};

struct error *gpu_read(struct timeline *timeline, const struct profile *profile,
                       struct gpu_report *ret)
{
    return gpu_read_launches(timeline, profile, NULL, NULL, ret);
}

struct error *gpu_read_launches(struct timeline *timeline, const struct profile *profile,
                                launch_visitor *visit, void *context, struct gpu_report *ret)
{
    const struct timeline_catalog *catalog = profile->catalog;
    *ret =
        (struct gpu_report){ .devices = xcalloc(catalog->device_count, sizeof(*ret->devices)),
                             .device_count = catalog->device_count,
                             .launchers = xcalloc(catalog->name_count, sizeof(*ret->launchers)) };
    autofree enum role *roles = roles_of(catalog);
    struct analysis analysis = { .visit = visit,
                                 .context = context,
                                 .timeline = timeline,
                                 .catalog = catalog,
                                 .profile = profile,
                                 .report = ret,
                                 .roles = roles,
                                 .batch_from_ns = UINT64_MAX };
    // Every catalog has one stand-in, for ranges whose names are lost.
    size_t range_names = 0;
    for (size_t i = 0; i < catalog->name_count; i++)
        range_names += catalog->names[i].kind == NAME_RANGE;
    analysis.has_ranges = range_names > 1;

    ledger_init(&analysis.ledger);
    struct error *error = sweep_devices(&analysis);
    vector_deinit(&analysis.launches);
    if (!error)
        error = follow_memory(&analysis);
    if (!error)
        draw_conclusions(&analysis);
    ledger_deinit(&analysis.ledger);
    return error;
}

void gpu_report_deinit(struct gpu_report *report)
{
    for (size_t i = 0; i < report->device_count; i++) {
        vector_deinit(&report->devices[i].transfers);
        vector_deinit(&report->devices[i].causes);
    }
    free(report->devices);
    free(report->launchers);
    vector_deinit(&report->findings);
}

bool gpu_is_quick(struct timeline *timeline, const struct profile *profile)
{
    return (profile->kinds[NAME_KERNEL].calls || profile->kinds[NAME_COPY].calls) &&
           timeline_count_slices(timeline, &profile->selection) <= QUICK_SLICES;
}
