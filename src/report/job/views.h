// What `report` says across ranks, in each format.
#pragma once

#include "report/json_writer.h"
#include "report/view.h"

// One table of names across ranks.
struct job_section {
    const char *key, *title;
    enum name_kind kind;
    bool is_sampled;
    enum measure measure; // that text shows, and that orders the rows
};

enum {
    JOB_SECTION_COUNT = 6
};

extern const struct job_section job_sections[JOB_SECTION_COUNT];

// The section's own, unless --sort names another.
enum measure job_section_measure(const struct view *view, const struct job_section *section);

// The matching names that any rank has, by their maximum.
struct name_list job_section_names(const struct view *view, const struct job_section *section,
                                   size_t usual_limit);

static inline const struct name_spread *
job_spread_of(const struct view *view, const struct job_section *section, uint32_t name)
{
    const struct job_figures *job = &view->profile->job;
    return &(section->is_sampled ? job->sampled : job->traced)[name];
}

extern const char *const job_load_names[LOAD_KIND_COUNT];

// A copy of the job's ranks, the heaviest first, for the caller to free.
struct rank_use *job_ranks_by_load(const struct job_figures *job);

// The matrix of messages, with a row for each block of senders.
struct job_grid {
    uint32_t side, block; // in cells, and in ranks
    struct traffic *cells;
};

// Ranks share a cell until the grid fits. The job has messages.
struct job_grid job_grid_of(const struct view *view, size_t max_side);
void job_grid_deinit(struct job_grid *grid);

// The launcher's ranks whose trails are cut, full or damaged, for the caller to deinit.
struct rank_set job_cut_ranks(const struct timeline_catalog *catalog);

// "rank 3" or "ranks 0-2,5", cut if it is long. The caller frees it.
char *describe_ranks(const struct rank_set *ranks);

// Text. The first two are lines of the summary; the first prints nothing outside a job.
void job_print_ranks(size_t width, const struct timeline_catalog *catalog);
void job_print_imbalance(const struct view *view);
// A short one follows the flat profiles.
void job_print_balance(const struct view *view, bool is_short);
void job_print_messages(const struct view *view, bool is_short);
void job_print_stacks(const struct view *view);

// The member "job". Without a view, it has only what the catalog knows.
void job_write_json(struct json_writer *writer, const struct timeline_catalog *catalog,
                    const struct view *view);

void job_print_balance_csv(const struct view *view);
void job_print_messages_csv(const struct view *view);

// The last two cells of a row of --stacks, and its end.
void job_end_stack_row(const struct timeline_process *process, const struct rank_set *odd);
