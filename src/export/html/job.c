// A job's ranks: how they differ, and how much each sent to each.
#include "export/html/table.h"
#include "report/job/views.h"

#include <sys/param.h>

enum {
    MAX_MATRIX_SIDE = 64
};

static json_t *describe_rank(const struct content *content, const struct rank_use *use)
{
    autofree char *title = xasprintf("rank %u", use->rank);
    return json_pack("[soooooo]", title,
                     json_count(rank_load_ns(&content->view->profile->job, use)),
                     json_count(use->time_ns), json_count(use->mpi_ns),
                     json_count(use->sent.size_bytes), json_count(use->received.size_bytes),
                     content_text(content, content->view->catalog->sources[use->source].host));
}

static void add_loads(const struct content *content, json_t *tables)
{
    const struct job_figures *job = &content->view->profile->job;
    autofree struct rank_use *uses = job_ranks_by_load(job);
    size_t count = MIN(job->ranks.count, content->max_rows);
    uint64_t longest_ns = job->load.max;
    vector_for_each (use, &job->ranks)
        longest_ns = MAX(longest_ns, use->time_ns);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, describe_rank(content, &uses[i]));
    autofree char *remark = xasprintf("Load is %s, also shown as a part of the longest run.",
                                      job_load_names[job->load_kind]);
    // clang-format off
    const struct html_table table = { "Load", remark,
        { { "Rank", "text" }, { "Load", "share" }, { "Elapsed", "time" }, { "In MPI", "time" },
          { "Sent", "size" }, { "Received", "size" }, { "Host", "text" } } };
    // clang-format on
    html_table_add(tables, &table, rows, job->ranks.count - count, longest_ns);
}

static void add_spreads(struct content *content, json_t *tables, const struct job_section *section)
{
    const struct view *view = content->view;
    const struct job_figures *job = &view->profile->job;
    cleanup(name_list_deinit) struct name_list names =
        job_section_names(view, section, content->max_rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < names.count; i++) {
        uint32_t name = names.items[i];
        const struct rank_spread *spread =
            &job_spread_of(view, section, name)->measures[section->measure];
        const char *note = section->is_sampled ? "" : timeline_timing_mark(view->catalog, name);
        json_array_append_new(
            rows, json_pack("[oooofo]", content_name(content, &view->catalog->names[name], note),
                            json_count(spread->max), json_count(spread_mean(job, spread)),
                            json_count(spread->min), spread_imbalance(job, spread),
                            json_count(spread->max_rank)));
    }
    autofree char *remark =
        xasprintf("%s time on one rank. Imbalance is how far the maximum is above the mean.",
                  section->measure == MEASURE_SELF ? "Self" : "Total");
    // clang-format off
    const struct html_table table = { section->title, remark,
        { { "Name", "name" }, { "Max", "time" }, { "Mean", "time" }, { "Min", "time" },
          { "Imbalance", "ratio" }, { "Max on rank", "id" } } };
    // clang-format on
    html_table_add(tables, &table, rows, names.hidden, 0);
}

static json_t *describe_matrix(const struct view *view)
{
    cleanup(job_grid_deinit) struct job_grid grid = job_grid_of(view, MAX_MATRIX_SIDE);
    json_t *cells = json_array();
    for (size_t i = 0; i < (size_t)grid.side * grid.side; i++)
        json_array_append_new(cells, json_pack("[oo]", json_count(grid.cells[i].size_bytes),
                                               json_count(grid.cells[i].count)));
    return json_pack("{so so so}", "ranks", json_count(view->catalog->job_size), "block",
                     json_count(grid.block), "cells", cells);
}

json_t *content_job(struct content *content)
{
    const struct job_figures *job = &content->view->profile->job;
    json_t *tables = json_array();
    if (job->ranks.count > 1) {
        add_loads(content, tables);
        for (size_t i = 0; i < JOB_SECTION_COUNT; i++)
            add_spreads(content, tables, &job_sections[i]);
    }
    return json_pack("{so so?}", "tables", tables, "matrix",
                     job->matrix.count ? describe_matrix(content->view) : NULL);
}
