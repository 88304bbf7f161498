#include "export/perfetto.h"

#include "base/units.h"
#include "export/parts.h"
#include "export/perfetto_detail.h"
#include "export/perfetto_overview.h"
#include "export/perfetto_samples.h"
#include "export/perfetto_sensors.h"
#include "export/sampled_slices.h"

#include <sys/param.h>

// Writes an overview if there is a census. Samples and sensors get what that leaves of the budget.
static struct error *write_file(const struct export_request *request,
                                const struct timeline_selection *selection,
                                const struct census *census, uint64_t sampled_count,
                                struct output *output, struct export_result *result)
{
    autofree char *remark = census ? xasprintf("[Overview: slices under %s are merged] ",
                                               format_duration(result->grain_ns).text)
                                   : xstrdup("");
    struct timeline *timeline = request->timeline;
    struct trace trace;
    struct error *error = trace_init(&trace, output, timeline_catalog(timeline), selection, remark);
    if (error)
        return error;
    error = census ? write_overview(&trace, timeline, selection, census)
                   : write_detail(&trace, timeline, selection);
    uint64_t limit = request->detail == EXPORT_FITTED ? request->max_slices : UINT64_MAX;
    if (!error)
        error = write_sampled(&trace, timeline, selection, sampled_count,
                              limit - MIN(trace.events.slice_count, limit), result);
    if (!error && limit >= trace.events.slice_count)
        write_sensors(&trace, timeline, selection, limit - trace.events.slice_count);
    result->slices += trace.events.slice_count;
    trace_deinit(&trace);
    return error;
}

static struct error *write_parts(const struct export_request *request, struct output *output,
                                 struct export_result *result)
{
    cut_list cuts = { 0 };
    struct error *error = plan_cuts(request, &cuts);
    for (size_t i = 0; i <= cuts.count && !error; i++) {
        autofree char *activity = xasprintf("exporting part %zu of %zu", i + 1, cuts.count + 1);
        struct timeline_selection part = request->selection;
        part.activity = activity;
        if (i > 0)
            part.from_ns = cuts.items[i - 1];
        if (i < cuts.count)
            part.to_ns = cuts.items[i];
        error = output_start_part(output, i + 1, cuts.count + 1);
        if (!error)
            error = write_file(request, &part, NULL, 0, output, result);
    }
    vector_deinit(&cuts);
    return error;
}

struct error *perfetto_export(const struct export_request *request, struct output *output,
                              struct export_result *ret)
{
    *ret = (struct export_result){ 0 };
    if (request->detail == EXPORT_SPLIT)
        return write_parts(request, output, ret);

    struct timeline *timeline = request->timeline;
    struct timeline_selection selection = request->selection;
    struct census census = { 0 };
    struct error *error = output_start(output);
    uint64_t sampled_count = 0;
    selection.activity = "counting the samples";
    if (!error && request->detail == EXPORT_FITTED)
        error = count_sampled_slices(timeline, &selection, 0, &sampled_count);
    // The quick count takes in whole chunks, so a window may fit although it says otherwise.
    if (!error && request->detail == EXPORT_FITTED &&
        timeline_count_slices(timeline, &selection) > request->max_slices) {
        selection.activity = "planning the overview";
        uint64_t for_samples = MIN(sampled_count, request->max_slices / 4);
        error = take_census(timeline, &selection, request->max_slices - for_samples, &census);
    }
    if (error)
        return error;
    selection.activity = "exporting";
    if (census.slice_count <= request->max_slices)
        return write_file(request, &selection, NULL, sampled_count, output, ret);
    if (census.fewest > request->max_slices)
        return error_create("there are too many tracks for an overview of %s slices: it needs %s. "
                            "Raise --max-slices, or use --thread, --from and --to, or --split",
                            format_count(request->max_slices).text,
                            format_count(census.fewest).text);
    ret->grain_ns = UINT64_C(1) << census.grain.log2_ns;
    ret->selected = census.slice_count;
    return write_file(request, &selection, &census, sampled_count, output, ret);
}
