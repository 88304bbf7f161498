// Which names and ranks to show and in what order, the same for every format.
#include "report/job/views.h"

enum {
    MAX_NAMED_RUNS = 12
};

const struct job_section job_sections[JOB_SECTION_COUNT] = {
    { "functions", "Functions", NAME_FUNCTION, false, MEASURE_SELF },
    { "ranges", "Ranges", NAME_RANGE, false, MEASURE_TOTAL },
    { "api_calls", "API calls", NAME_API_CALL, false, MEASURE_TOTAL },
    { "kernels", "Kernels", NAME_KERNEL, false, MEASURE_TOTAL },
    { "copies", "Copies and memsets", NAME_COPY, false, MEASURE_TOTAL },
    { "samples", "Samples", NAME_FUNCTION, true, MEASURE_SELF },
};

const char *const job_load_names[LOAD_KIND_COUNT] = {
    [LOAD_OUTSIDE_MPI] = "time outside MPI",
    [LOAD_KERNELS] = "time in computing kernels",
    [LOAD_CPU] = "CPU time",
    [LOAD_ELAPSED] = "elapsed time",
};

enum measure job_section_measure(const struct view *view, const struct job_section *section)
{
    switch (view->options->sort) {
    case SORT_SELF:
        return MEASURE_SELF;
    case SORT_TOTAL:
        return MEASURE_TOTAL;
    case SORT_CALLS:
        return MEASURE_CALLS;
    default:
        return section->measure;
    }
}

struct order {
    const struct view *view;
    const struct job_section *section;
};

static struct totals maxima_of(const struct order *order, uint32_t name)
{
    const struct rank_spread *measures = job_spread_of(order->view, order->section, name)->measures;
    return (struct totals){ .calls = measures[MEASURE_CALLS].max,
                            .total_ns = measures[MEASURE_TOTAL].max,
                            .self_ns = measures[MEASURE_SELF].max };
}

static int compare_names(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    struct totals of_a = maxima_of(order, a), of_b = maxima_of(order, b);
    return view_compare(order->view,
                        order->section->measure == MEASURE_SELF ? SORT_SELF : SORT_TOTAL, a, &of_a,
                        b, &of_b);
}

struct name_list job_section_names(const struct view *view, const struct job_section *section,
                                   size_t usual_limit)
{
    struct name_list list = { .items = xcalloc(view->catalog->name_count, sizeof(uint32_t)) };
    for (uint32_t i = 0; view->profile->job.ranks.count && i < view->catalog->name_count; i++)
        if (view->catalog->names[i].kind == section->kind && view->matches[i] &&
            job_spread_of(view, section, i)->rank_count)
            list.items[list.count++] = i;
    qsort_r(list.items, list.count, sizeof(*list.items), compare_names,
            &(struct order){ view, section });
    name_list_cut(&list, view_limit(view, usual_limit));
    return list;
}

static int heaviest_first(const void *left, const void *right, void *job)
{
    const struct rank_use *a = left, *b = right;
    int order = COMPARE(rank_load_ns(job, b), rank_load_ns(job, a));
    return order ? order : COMPARE(a->rank, b->rank);
}

struct rank_use *job_ranks_by_load(const struct job_figures *job)
{
    struct rank_use *uses = xcalloc(job->ranks.count, sizeof(*uses));
    memcpy(uses, job->ranks.items, job->ranks.count * sizeof(*uses));
    qsort_r(uses, job->ranks.count, sizeof(*uses), heaviest_first, (void *)job);
    return uses;
}

struct job_grid job_grid_of(const struct view *view, size_t max_side)
{
    const struct job_figures *job = &view->profile->job;
    struct job_grid grid = { .block = job->ranks_per_cell };
    while ((grid.side = (view->catalog->job_size - 1) / grid.block + 1) > max_side)
        grid.block *= 2;
    grid.cells = xcalloc((size_t)grid.side * grid.side, sizeof(*grid.cells));
    vector_for_each (cell, &job->matrix)
        traffic_add(&grid.cells[cell->from / grid.block * grid.side + cell->to / grid.block],
                    cell->sent);
    return grid;
}

void job_grid_deinit(struct job_grid *grid)
{
    free(grid->cells);
}

struct rank_set job_cut_ranks(const struct timeline_catalog *catalog)
{
    struct rank_set cut = { 0 };
    for (size_t i = 0; i < catalog->source_count; i++) {
        const struct timeline_source *source = &catalog->sources[i];
        if (source->launcher && (source->ending == ENDING_NONE ||
                                 source->ending == ENDING_MAX_SIZE || source->damaged_chunks))
            rank_set_add(&cut, source->rank);
    }
    return cut;
}

char *describe_ranks(const struct rank_set *ranks)
{
    autofree char *list = rank_set_text(ranks, MAX_NAMED_RUNS);
    return xasprintf("rank%s %s", rank_set_count(ranks) == 1 ? "" : "s", list);
}
