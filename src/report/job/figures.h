// How a job's ranks differ. Memory follows names, ranks and the capped matrix.
#pragma once

#include "report/job/awaited.h"
#include "report/job/shares.h"

enum {
    MAX_MATRIX_CELLS = 1 << 21
};

// A rank that lacks the name counts as 0. Of equal ranks, the first is named.
struct rank_spread {
    uint64_t min, max, sum;
    uint32_t min_rank, max_rank;
};

struct name_spread {
    struct rank_spread measures[MEASURE_COUNT];
    uint32_t rank_count; // that have the name
    uint32_t seen_count; // of the job's ranks, while they are being added
};

struct rank_use {
    uint32_t rank, source;
    uint64_t time_ns;    // from its first process's start to its last one's end, within the window
    uint64_t mpi_ns;     // in MPI's calls
    uint64_t kernel_ns;  // in kernels other than NCCL's and RCCL's, which wait
    uint64_t running_ns; // on a CPU
    struct traffic sent, received, collective;
};

struct matrix_cell {
    uint32_t from, to; // the first rank of each block
    struct traffic sent;
};

// What shows a rank's load: the first of these that the job has.
enum load_kind {
    LOAD_OUTSIDE_MPI,
    LOAD_KERNELS,
    LOAD_CPU,
    LOAD_ELAPSED,
    LOAD_KIND_COUNT
};

// All zeros is that of a profile with no ranks.
struct job_figures {
    VECTOR(struct rank_use) ranks;        // in order
    struct name_spread *traced, *sampled; // for each name
    VECTOR(struct matrix_cell) matrix;    // those with messages, in order
    uint32_t ranks_per_cell;              // 1, unless that would need too many cells
    struct awaited_ranks awaited;         // if the profile has stacks
    enum load_kind load_kind;
    struct rank_spread load;
    size_t summary_count; // of trails whose events were not read
};

bool is_mpi_call(const struct name *name);

struct profile;

// The trail must have been added to the profile.
void job_figures_add(struct profile *profile, const struct timeline_source *source,
                     const struct shares *shares);

// Leaves no figures if two trails have the same rank, as those of two jobs do.
void job_figures_finish(struct profile *profile);
void job_figures_deinit(struct job_figures *job);

// NULL unless the process has one of the ranks.
const struct rank_use *job_find_rank(const struct job_figures *job,
                                     const struct timeline_process *process);

static inline uint64_t spread_mean(const struct job_figures *job, const struct rank_spread *spread)
{
    return job->ranks.count ? spread->sum / job->ranks.count : 0;
}

// How far the maximum is above the mean, as a fraction of the mean.
double spread_imbalance(const struct job_figures *job, const struct rank_spread *spread);

uint64_t rank_load_ns(const struct job_figures *job, const struct rank_use *use);
