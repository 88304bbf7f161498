#include "report/job/figures.h"

#include "report/profile.h"

#include <sys/param.h>

bool is_mpi_call(const struct name *name)
{
    return name->kind == NAME_API_CALL && !strncmp(name->text, "MPI_", 4);
}

static bool is_computing_kernel(const struct name *name)
{
    return name->kind == NAME_KERNEL && !strstr(name->text, "nccl") &&
           !strstr(name->text, "rccl") && !strstr(name->text, "msccl");
}

static void spread_add(struct rank_spread *spread, bool is_first, uint32_t rank, uint64_t value)
{
    if (is_first || value < spread->min) {
        spread->min = value;
        spread->min_rank = rank;
    }
    if (is_first || value > spread->max) {
        spread->max = value;
        spread->max_rank = rank;
    }
    spread->sum += value;
}

// The first of the ranks that went by without the name stands for them all.
static void catch_up(const struct job_figures *job, struct name_spread *name, size_t seen_count)
{
    for (int i = 0; i < MEASURE_COUNT && name->seen_count < seen_count; i++)
        spread_add(&name->measures[i], !name->seen_count, job->ranks.items[name->seen_count].rank,
                   0);
    name->seen_count = (uint32_t)seen_count;
}

static void add_row(struct job_figures *job, const struct name *name, const struct share_row *row)
{
    struct rank_use *use = vector_last(&job->ranks);
    struct name_spread *spread = &(row->is_sampled ? job->sampled : job->traced)[row->name];
    catch_up(job, spread, job->ranks.count - 1);
    for (int i = 0; i < MEASURE_COUNT; i++)
        spread_add(&spread->measures[i], !spread->seen_count, use->rank, row->values[i]);
    spread->seen_count++;
    spread->rank_count++;
    use->mpi_ns += is_mpi_call(name) ? row->values[MEASURE_TOTAL] : 0;
    use->kernel_ns += is_computing_kernel(name) ? row->values[MEASURE_TOTAL] : 0;
}

static int compare_cells(const void *left, const void *right)
{
    const struct matrix_cell *a = left, *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static void merge_cells(struct job_figures *job)
{
    vector_for_each (cell, &job->matrix) {
        cell->from -= cell->from % job->ranks_per_cell;
        cell->to -= cell->to % job->ranks_per_cell;
    }
    vector_sort(&job->matrix, compare_cells);
    struct matrix_cell *cells = job->matrix.items;
    size_t kept = 0;
    for (size_t i = 0; i < job->matrix.count; i++) {
        if (kept && !compare_cells(&cells[kept - 1], &cells[i]))
            traffic_add(&cells[kept - 1].sent, cells[i].sent);
        else
            cells[kept++] = cells[i];
    }
    job->matrix.count = kept;
}

static void make_room_in_matrix(struct job_figures *job)
{
    if (job->matrix.count < MAX_MATRIX_CELLS)
        return;
    for (merge_cells(job); job->matrix.count > MAX_MATRIX_CELLS / 4 * 3; merge_cells(job))
        job->ranks_per_cell *= 2;
}

static void add_share(struct profile *profile, uint32_t source, const struct rank_share *share)
{
    struct job_figures *job = &profile->job;
    struct rank_use *use = vector_push(&job->ranks);
    *use = (struct rank_use){ share->rank, source, .received = share->received,
                              .collective = share->collective };
    vector_for_each (row, &share->rows)
        add_row(job, &profile->catalog->names[row->name], row);
    vector_for_each (peer, &share->peers) {
        traffic_add(&use->sent, peer->sent);
        if (peer->rank >= profile->catalog->job_size)
            continue;
        make_room_in_matrix(job);
        *vector_push(&job->matrix) = (struct matrix_cell){ share->rank, peer->rank, peer->sent };
    }
}

// `uses` go with the shares.
static void add_times(const struct profile *profile, const struct timeline_source *source,
                      const struct shares *shares, struct rank_use *uses)
{
    const struct timeline_catalog *catalog = profile->catalog;
    autofree struct busy_interval *lives = xcalloc(shares->ranks.count, sizeof(*lives));
    for (uint32_t i = 0; i < source->process_count; i++) {
        const struct timeline_process *process = &catalog->processes[source->first_process + i];
        const struct rank_share *share = shares_find(shares, source->first_process + i);
        uint64_t start_ns = MAX(process->start_ns, profile->from_ns);
        uint64_t end_ns = MIN(process->end_ns, profile->to_ns);
        if (!share || start_ns >= end_ns)
            continue;
        struct busy_interval *life = &lives[share - shares->ranks.items];
        life->start_ns = life->end_ns ? MIN(life->start_ns, start_ns) : start_ns;
        life->end_ns = MAX(life->end_ns, end_ns);
        uses[share - shares->ranks.items].time_ns = life->end_ns - life->start_ns;
    }
    for (uint32_t i = source->first_thread; i < source->first_thread + source->thread_count; i++) {
        const struct rank_share *share = shares_find_thread(shares, i);
        if (share)
            uses[share - shares->ranks.items].running_ns +=
                profile->samples.threads[i].time.running_ns;
    }
}

void job_figures_add(struct profile *profile, const struct timeline_source *source,
                     const struct shares *shares)
{
    struct job_figures *job = &profile->job;
    if (!shares->ranks.count)
        return;
    if (!job->traced) {
        job->traced = xcalloc(profile->catalog->name_count, sizeof(*job->traced));
        job->sampled = xcalloc(profile->catalog->name_count, sizeof(*job->sampled));
        job->ranks_per_cell = 1;
    }
    size_t first = job->ranks.count;
    vector_for_each (share, &shares->ranks)
        add_share(profile, (uint32_t)(source - profile->catalog->sources), share);
    add_times(profile, source, shares, &job->ranks.items[first]);
}

uint64_t rank_load_ns(const struct job_figures *job, const struct rank_use *use)
{
    const uint64_t loads[LOAD_KIND_COUNT] = {
        [LOAD_OUTSIDE_MPI] = use->time_ns - MIN(use->mpi_ns, use->time_ns),
        [LOAD_KERNELS] = use->kernel_ns,
        [LOAD_CPU] = use->running_ns,
        [LOAD_ELAPSED] = use->time_ns,
    };
    return loads[job->load_kind];
}

static void weigh_load(struct job_figures *job)
{
    job->load_kind = LOAD_ELAPSED;
    vector_for_each (use, &job->ranks) {
        enum load_kind kind = use->mpi_ns       ? LOAD_OUTSIDE_MPI
                              : use->kernel_ns  ? LOAD_KERNELS
                              : use->running_ns ? LOAD_CPU
                                                : LOAD_ELAPSED;
        job->load_kind = MIN(job->load_kind, kind);
    }
    vector_for_each (use, &job->ranks)
        spread_add(&job->load, use == job->ranks.items, use->rank, rank_load_ns(job, use));
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(((const struct rank_use *)left)->rank, ((const struct rank_use *)right)->rank);
}

const struct rank_use *job_find_rank(const struct job_figures *job,
                                     const struct timeline_process *process)
{
    if (!process->has_rank || !job->ranks.count)
        return NULL;
    return bsearch(&(struct rank_use){ .rank = process->rank }, job->ranks.items, job->ranks.count,
                   sizeof(*job->ranks.items), compare_ranks);
}

void job_figures_finish(struct profile *profile)
{
    struct job_figures *job = &profile->job;
    if (!job->ranks.count)
        return;
    for (size_t i = 0; i < profile->catalog->name_count; i++) {
        catch_up(job, &job->traced[i], job->ranks.count);
        catch_up(job, &job->sampled[i], job->ranks.count);
    }
    vector_sort(&job->ranks, compare_ranks);
    for (size_t i = 1; i < job->ranks.count; i++) {
        if (job->ranks.items[i].rank == job->ranks.items[i - 1].rank) {
            job_figures_deinit(job);
            return;
        }
    }
    merge_cells(job);
    weigh_load(job);
}

void job_figures_deinit(struct job_figures *job)
{
    vector_deinit(&job->ranks);
    vector_deinit(&job->matrix);
    awaited_deinit(&job->awaited);
    free(job->traced);
    free(job->sampled);
    *job = (struct job_figures){ 0 };
}

double spread_imbalance(const struct job_figures *job, const struct rank_spread *spread)
{
    return spread->sum ? (double)spread->max * (double)job->ranks.count / (double)spread->sum - 1
                       : 0;
}
