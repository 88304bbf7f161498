// How the ranks differ, as text.
#include "report/facts.h"
#include "report/job/views.h"
#include "report/layout.h"
#include "report/sample_view.h"
#include "report/short_names.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_ROWS = 20,
    SHORT_ROWS = 8,
    HOST_WIDTH = 40
};

static size_t count_hosts(const struct timeline_catalog *catalog)
{
    cleanup(map_deinit) struct map hosts = { 0 };
    for (size_t i = 0; i < catalog->source_count; i++)
        map_insert(&hosts,
                   map_key_of(catalog->sources[i].host, strlen(catalog->sources[i].host), 0));
    return hosts.count;
}

void job_print_ranks(size_t width, const struct timeline_catalog *catalog)
{
    if (!catalog->job_size)
        return;
    uint64_t count = rank_set_count(&catalog->ranks);
    autofree char *ranks = describe_ranks(&catalog->ranks);
    struct counted_text hosts = format_counted(count_hosts(catalog), "host");
    if (count == catalog->job_size)
        print_field(width, "Job", "%s on %s", format_counted(count, "rank").text, hosts.text);
    else
        print_field(width, "Job", "%s of %s, on %s", count ? ranks : "no rank",
                    format_count(catalog->job_size).text, hosts.text);
    cleanup(rank_set_deinit) struct rank_set cut = job_cut_ranks(catalog);
    autofree char *missing_ranks = describe_ranks(&catalog->missing_ranks);
    autofree char *cut_ranks = describe_ranks(&cut);
    if (catalog->missing_ranks.runs.count)
        print_field(width, "Missing", "%s: no trail that can be read", missing_ranks);
    if (cut.runs.count)
        print_field(width, "Cut", "%s: only part of the trail", cut_ranks);
}

static struct short_text format_imbalance(const struct job_figures *job,
                                          const struct rank_spread *spread)
{
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.1f%%", 100 * spread_imbalance(job, spread));
    return out;
}

void job_print_imbalance(const struct view *view)
{
    const struct job_figures *job = &view->profile->job;
    if (job->ranks.count < 2 || view->options->stacks)
        return;
    print_field(view->options->width, "Imbalance",
                "%s: rank %u has the most %s, %s. The mean is %s, and rank %u has the least, %s",
                format_imbalance(job, &job->load).text, job->load.max_rank,
                job_load_names[job->load_kind], format_duration(job->load.max).text,
                format_duration(spread_mean(job, &job->load)).text, job->load.min_rank,
                format_duration(job->load.min).text);
}

static void print_section(const struct view *view, const struct job_section *section, size_t rows)
{
    static const char *const measures[MEASURE_COUNT] = {
        [MEASURE_CALLS] = "calls", [MEASURE_TOTAL] = "total time", [MEASURE_SELF] = "self time"
    };
    const struct job_figures *job = &view->profile->job;
    cleanup(name_list_deinit) struct name_list names = job_section_names(view, section, rows);
    if (!names.count)
        return;
    enum measure measure = job_section_measure(view, section);
    autofree char *title =
        xasprintf("%s across %s: %s", section->title, format_counted(job->ranks.count, "rank").text,
                  section->is_sampled && measure == MEASURE_CALLS ? "samples" : measures[measure]);
    struct short_text (*format)(uint64_t) =
        measure == MEASURE_CALLS ? format_count : format_duration;
    int width = 7;
    for (size_t i = 0; i < names.count; i++)
        width = MAX(
            width,
            (int)strlen(
                format(job_spread_of(view, section, names.items[i])->measures[measure].max).text));
    print_title(title);
    printf("%*s  %*s  %*s  %9s  %7s  Name\n", width, "Min", width, "Mean", width, "Max",
           "Imbalance", "Max on");
    for (size_t i = 0; i < names.count; i++) {
        const struct rank_spread *spread =
            &job_spread_of(view, section, names.items[i])->measures[measure];
        int used = printf("%*s  %*s  %*s  %9s  %7u  ", width, format(spread->min).text, width,
                          format(spread_mean(job, spread)).text, width, format(spread->max).text,
                          format_imbalance(job, spread).text, spread->max_rank);
        struct name name = view->catalog->names[names.items[i]];
        name.file = name.module = ""; // the flat profile has its place
        print_named(view, (size_t)MAX(used, 0), &name,
                    section->is_sampled ? "" : timeline_timing_mark(view->catalog, names.items[i]),
                    0, 0);
    }
    print_hidden(names.hidden);
}

static void print_loads(const struct view *view)
{
    const struct job_figures *job = &view->profile->job;
    autofree struct rank_use *uses = job_ranks_by_load(job);
    autofree char *title = xasprintf("Ranks by their load: %s", job_load_names[job->load_kind]);
    print_title(title);
    puts("   Rank      Load   Elapsed    In MPI       Sent   Received  Host");
    size_t shown = MIN(job->ranks.count, view_limit(view, USUAL_ROWS));
    for (const struct rank_use *use = uses; use < uses + shown; use++) {
        autofree char *host = shorten_text(view->catalog->sources[use->source].host, HOST_WIDTH);
        printf("%7u  %8s  %8s  %8s  %9s  %9s  %s\n", use->rank,
               format_duration(rank_load_ns(job, use)).text, format_duration(use->time_ns).text,
               format_duration(use->mpi_ns).text, format_size(use->sent.size_bytes).text,
               format_size(use->received.size_bytes).text, host);
    }
    print_hidden(job->ranks.count - shown);
}

void job_print_balance(const struct view *view, bool is_short)
{
    if (view->profile->job.ranks.count < (is_short ? 2 : 1))
        return;
    if (!is_short)
        print_loads(view);
    bool prefers_samples = view_prefers_samples(view);
    for (const struct job_section *section = job_sections;
         section < job_sections + JOB_SECTION_COUNT; section++)
        if (section->kind != NAME_FUNCTION || section->is_sampled == prefers_samples)
            print_section(view, section, is_short ? SHORT_ROWS : USUAL_ROWS);
}
