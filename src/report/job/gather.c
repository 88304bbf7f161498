#include "report/job/gather.h"

#include "base/progress.h"
#include "report/job/summary.h"

struct path_totals {
    uint64_t calls, outermost_ns, self_ns;
};

struct gatherer {
    struct timeline *timeline;
    struct profile *profile;
    // A call costs no more in a job than elsewhere: a rank's share is what each path has gained
    // since the last rank's pass.
    VECTOR(struct path_totals) shared_out;
    bool *threads; // a flag for each, or NULL until needed
    struct summarized_paths summarized;
};

static void gatherer_deinit(struct gatherer *gatherer)
{
    vector_deinit(&gatherer->shared_out);
    free(gatherer->threads);
    summarized_paths_deinit(&gatherer->summarized);
}

static void share_out_paths(struct gatherer *gatherer, struct rank_share *share)
{
    const struct call_paths *paths = &gatherer->profile->paths;
    vector_extend_to(&gatherer->shared_out, paths->paths.count);
    for (size_t i = PATH_ROOT_COUNT; i < paths->paths.count; i++) {
        const struct call_path *path = &paths->paths.items[i];
        struct path_totals now = { path->calls, path->outermost_ns, path->self_ns };
        struct path_totals *before = &gatherer->shared_out.items[i];
        if (!memcmp(&now, before, sizeof(now)))
            continue;
        share_add(share, path->name, now.calls - before->calls,
                  now.outermost_ns - before->outermost_ns, now.self_ns - before->self_ns);
        *before = now;
    }
}

// The calls of one worker, or of the processes that are none.
static struct error *read_calls_of(struct gatherer *gatherer, struct timeline_selection selection,
                                   struct rank_share *share)
{
    struct profile *profile = gatherer->profile;
    const struct timeline_source *source = selection.source;
    if (!gatherer->threads)
        gatherer->threads = xcalloc(profile->catalog->thread_count, sizeof(bool));
    for (uint32_t i = source->first_thread; i < source->first_thread + source->thread_count; i++)
        gatherer->threads[i] = shares_find_thread(profile->shares, i) == share &&
                               (!selection.threads || selection.threads[i]);
    selection.threads = gatherer->threads;
    selection.times = TIMES_RAW;
    struct timeline_visitor all = profile_visitor(profile);
    struct timeline_visitor calls = { .context = profile,
                                      .enter = all.enter,
                                      .leave = all.leave,
                                      .leaf = all.leaf,
                                      .mark = all.mark,
                                      .counter = all.counter };
    struct error *error = timeline_read(gatherer->timeline, &selection, &calls);
    share_out_paths(gatherer, share);
    return error;
}

static struct error *read_events(struct gatherer *gatherer, const struct timeline_source *source,
                                 struct shares *shares)
{
    struct profile *profile = gatherer->profile;
    struct timeline_selection selection = profile->selection;
    selection.source = source;
    if (profile->catalog->source_count > 1)
        selection.activity = NULL;
    profile->shares = shares;
    struct timeline_visitor visitor = profile_visitor(profile);
    struct error *error = NULL;
    for (size_t i = 0; source->has_workers && !error && i <= shares->ranks.count; i++)
        error = read_calls_of(gatherer, selection,
                              i < shares->ranks.count ? &shares->ranks.items[i] : NULL);
    selection.skips_calls |= source->has_workers;
    if (!error)
        error = timeline_read(gatherer->timeline, &selection, &visitor);
    share_out_paths(gatherer, shares->ranks.count ? shares->ranks.items : NULL);
    profile->shares = NULL;

    for (uint32_t i = 0; i < source->device_count; i++)
        busy_time_finish(&profile->devices[source->first_device + i].busy);
    resource_list resources = { 0 };
    resources_read(gatherer->timeline, &selection, &resources);
    vector_for_each (resource, &resources)
        *vector_push(&profile->resources) = *resource;
    vector_deinit(&resources);
    return error;
}

static bool summaries_will_do(const struct profile *profile)
{
    const struct timeline_selection *selection = &profile->selection;
    const struct profile_request *request = &profile->request;
    return !selection->from_ns && !selection->to_ns && !selection->threads &&
           !selection->skips_calls && selection->times == TIMES_REPAIRED &&
           !request->max_tree_nodes && !request->stacks && !request->sampled_arcs &&
           !request->sampled_lines;
}

struct error *job_gather(struct timeline *timeline, struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    cleanup(gatherer_deinit) struct gatherer gatherer = { .timeline = timeline,
                                                          .profile = profile };
    struct error *error = NULL;
    for (size_t i = 0; !error && i < catalog->source_count; i++) {
        const struct timeline_source *source = &catalog->sources[i];
        if (profile->selection.sources && !profile->selection.sources[i])
            continue;
        if (profile->selection.activity && catalog->source_count > 1)
            progress_show(profile->selection.activity, i, catalog->source_count);
        cleanup(shares_deinit) struct shares shares;
        shares_init(&shares, catalog, source, profile->selection.threads);
        if (summaries_will_do(profile) &&
            summary_take(source, profile, &gatherer.summarized, &shares))
            profile->job.summary_count++;
        else
            error = read_events(&gatherer, source, &shares);
        job_figures_add(profile, source, &shares);
    }
    progress_clear();
    vector_for_each (path, &gatherer.summarized.paths)
        *vector_push(&profile->paths.paths) = *path;
    job_figures_finish(profile);
    return error;
}

struct error *job_leave_summary(struct timeline *timeline, uint64_t max_size_bytes)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    cleanup(profile_deinit) struct profile profile;
    profile_init(&profile, catalog, &(struct timeline_selection){ 0 },
                 (struct profile_request){ 0 });
    cleanup(gatherer_deinit) struct gatherer gatherer = { .timeline = timeline,
                                                          .profile = &profile };
    cleanup(shares_deinit) struct shares shares;
    shares_init(&shares, catalog, catalog->sources, NULL);
    struct error *error = read_events(&gatherer, catalog->sources, &shares);
    byte_buffer summary = { 0 };
    if (!error && timeline_is_complete(timeline) && summary_put(&profile, &shares, &summary))
        error = stored_summary_append(catalog->sources, &summary, max_size_bytes);
    vector_deinit(&summary);
    return error;
}
