#include "export/perfetto.h"

#include "base/units.h"
#include "export/parts.h"
#include "export/perfetto_detail.h"
#include "export/perfetto_messages.h"
#include "export/perfetto_overview.h"
#include "export/perfetto_samples.h"
#include "export/perfetto_sensors.h"
#include "export/sampled_slices.h"
#include "timeline/message_match.h"

#include <sys/param.h>

// What is known of a file before it is written.
struct file_plan {
    struct timeline_selection selection;
    const struct census *census; // of an overview, or NULL
    uint64_t sampled_count;
    struct arrow_plan arrows;
};

static uint64_t room_in(const struct trace *trace, uint64_t limit)
{
    return limit - MIN(trace->events.slice_count, limit);
}

// Arrows, samples and sensors get what the calls leave of the budget.
static struct error *write_file(const struct export_request *request, const struct file_plan *plan,
                                struct output *output, struct export_result *result)
{
    autofree char *remark = plan->census ? xasprintf("[Overview: slices under %s are merged] ",
                                                     format_duration(result->grain_ns).text)
                                         : xstrdup("");
    struct timeline *timeline = request->timeline;
    const struct timeline_selection *selection = &plan->selection;
    struct trace trace;
    struct error *error = trace_init(&trace, output, timeline_catalog(timeline), selection, remark);
    if (error)
        return error;
    error = plan->census ? write_overview(&trace, timeline, selection, plan->census)
                         : write_detail(&trace, timeline, selection);
    uint64_t limit = request->detail == EXPORT_FITTED ? request->max_slices : UINT64_MAX;
    if (room_in(&trace, limit))
        write_clock_note(&trace);
    uint64_t room = room_in(&trace, limit);
    if (!error)
        error = write_arrows(&trace, timeline, selection, &plan->arrows,
                             room - MIN(plan->sampled_count, room / 2), result);
    if (!error)
        error = write_sampled(&trace, timeline, selection, plan->sampled_count,
                              room_in(&trace, limit), result);
    if (!error && limit >= trace.events.slice_count)
        write_sensors(&trace, timeline, selection, room_in(&trace, limit));
    result->slices += trace.events.slice_count;
    trace_deinit(&trace);
    return error;
}

static bool is_own_turn(const struct export_request *request, size_t turn)
{
    return !request->task_count || turn % request->task_count == request->task;
}

// One rank's series is one task's. Without one, tasks take the parts in turn.
static struct error *write_parts(const struct export_request *request, const char *series,
                                 struct output *output, struct export_result *result)
{
    cut_list cuts = { 0 };
    struct error *error = plan_cuts(request, &cuts);
    for (size_t i = 0; i <= cuts.count && !error; i++) {
        if (!series && !is_own_turn(request, i))
            continue;
        autofree char *activity = xasprintf("exporting part %zu of %zu%s%s", i + 1, cuts.count + 1,
                                            series ? " of " : "", series ? series : "");
        struct file_plan part = { .selection = request->selection };
        part.selection.activity = activity;
        if (i > 0)
            part.selection.from_ns = cuts.items[i - 1];
        if (i < cuts.count)
            part.selection.to_ns = cuts.items[i];
        error = series ? output_start_series_part(output, series, i + 1, cuts.count + 1)
                       : output_start_part(output, i + 1, cuts.count + 1);
        if (!error)
            error = plan_arrows(request->timeline, &part.selection, &part.arrows);
        if (!error)
            error = write_file(request, &part, output, result);
        arrow_plan_deinit(&part.arrows);
    }
    vector_deinit(&cuts);
    return error;
}

// A trail that holds several workers goes by the first of them. TIMELINE_NONE if it has no rank.
static uint32_t rank_of_trail(const struct timeline_catalog *catalog,
                              const struct timeline_source *trail)
{
    uint32_t rank = TIMELINE_NONE;
    for (uint32_t i = trail->first_process; i < trail->first_process + trail->process_count; i++)
        if (catalog->processes[i].has_rank)
            rank = MIN(rank, catalog->processes[i].rank);
    return rank;
}

static bool divides_by_rank(const struct export_request *request)
{
    const struct timeline_catalog *catalog = timeline_catalog(request->timeline);
    if (request->part_ns || (catalog->source_count == 1 && !catalog->sources->launcher))
        return false;
    for (size_t i = 0; i < catalog->source_count; i++)
        if (catalog->sources[i].process_count && !catalog->sources[i].launcher &&
            rank_of_trail(catalog, &catalog->sources[i]) == TIMELINE_NONE)
            return false;
    return messages_can_match(catalog);
}

static bool has_selected_thread(const struct timeline_selection *selection,
                                const struct timeline_source *trail)
{
    return !selection->threads ||
           memchr(selection->threads + trail->first_thread, true, trail->thread_count);
}

static struct error *write_ranks(const struct export_request *request, struct output *output,
                                 struct export_result *result)
{
    const struct timeline_catalog *catalog = timeline_catalog(request->timeline);
    autofree bool *sources = xcalloc(catalog->source_count, sizeof(bool));
    struct export_request share = *request;
    share.selection.sources = sources;
    struct error *error = NULL;
    for (size_t i = 0; i < catalog->source_count && !error; i++) {
        uint32_t rank = rank_of_trail(catalog, &catalog->sources[i]);
        if (rank == TIMELINE_NONE || !is_own_turn(request, i) ||
            !has_selected_thread(&request->selection, &catalog->sources[i]))
            continue;
        autofree char *series = xasprintf("rank%0*u", rank_digits(catalog), rank);
        sources[i] = true;
        error = write_parts(&share, series, output, result);
        sources[i] = false;
    }
    return error;
}

// Takes a census only if the calls may not fit.
static struct error *plan_fitted(const struct export_request *request, struct file_plan *plan,
                                 struct census *ret)
{
    struct timeline *timeline = request->timeline;
    plan->selection.activity = "counting the samples";
    struct error *error = count_sampled_slices(timeline, &plan->selection, 0, &plan->sampled_count);
    // The quick count takes in whole chunks, so a window may fit although it says otherwise.
    if (error || timeline_count_slices(timeline, &plan->selection) <= request->max_slices)
        return error;
    plan->selection.activity = "planning the overview";
    uint64_t kept_back = MIN(plan->sampled_count, request->max_slices / 4) +
                         MIN(plan->arrows.end_count, request->max_slices / 4);
    return take_census(timeline, &plan->selection, request->max_slices - kept_back, ret);
}

static struct error *write_whole(const struct export_request *request, struct file_plan *plan,
                                 struct output *output, struct export_result *result)
{
    struct census census = { 0 };
    struct error *error = output_start(output);
    plan->selection.activity = "counting the messages";
    if (!error)
        error = plan_arrows(request->timeline, &plan->selection, &plan->arrows);
    if (!error && request->detail == EXPORT_FITTED)
        error = plan_fitted(request, plan, &census);
    if (error)
        return error;
    plan->selection.activity = "exporting";
    if (census.slice_count <= request->max_slices)
        return write_file(request, plan, output, result);
    if (census.fewest > request->max_slices)
        return error_create("there are too many tracks for an overview of %s slices: it needs %s. "
                            "Raise --max-slices, or use --thread, --from and --to, or --split",
                            format_count(request->max_slices).text,
                            format_count(census.fewest).text);
    result->grain_ns = UINT64_C(1) << census.grain.log2_ns;
    result->selected = census.slice_count;
    struct file_plan overview = *plan;
    overview.census = &census;
    return write_file(request, &overview, output, result);
}

struct error *perfetto_export(const struct export_request *request, struct output *output,
                              struct export_result *ret)
{
    *ret = (struct export_result){ 0 };
    if (request->detail == EXPORT_SPLIT)
        return divides_by_rank(request) ? write_ranks(request, output, ret)
                                        : write_parts(request, NULL, output, ret);
    struct file_plan plan = { .selection = request->selection };
    struct error *error = write_whole(request, &plan, output, ret);
    arrow_plan_deinit(&plan.arrows);
    return error;
}
