// docs/jobs.md describes the columns. Scripts depend on them: add at the end only.
#include "report/job/views.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>

static void put_spread(const struct job_figures *job, const struct rank_spread *spread)
{
    printf("%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%u,%u,%.6f,", spread->min, spread_mean(job, spread),
           spread->max, spread->min_rank, spread->max_rank, spread_imbalance(job, spread));
}

static void put_section(const struct view *view, const struct job_section *section)
{
    const char *const measures[MEASURE_COUNT] = { [MEASURE_CALLS] =
                                                      section->is_sampled ? "samples" : "calls",
                                                  [MEASURE_TOTAL] = "total_ns",
                                                  [MEASURE_SELF] = "self_ns" };
    cleanup(name_list_deinit) struct name_list names = job_section_names(view, section, NO_LIMIT);
    for (size_t i = 0; i < names.count; i++) {
        const struct name *name = &view->catalog->names[names.items[i]];
        const struct name_spread *spread = job_spread_of(view, section, names.items[i]);
        for (int measure = 0; measure < MEASURE_COUNT; measure++) {
            printf("%s,", section->is_sampled ? "sample" : name_kind_key(name->kind));
            csv_put_text(name->text, ",");
            printf("%s,", measures[measure]);
            put_spread(&view->profile->job, &spread->measures[measure]);
            printf("%u,", spread->rank_count);
            csv_put_text(name->file, ",");
            printf("%u,", name->line);
            csv_put_text(name->module, "\r\n");
        }
    }
}

void job_print_balance_csv(const struct view *view)
{
    fputs("kind,name,measure,min,mean,max,min_rank,max_rank,imbalance,rank_count,file,line,"
          "module\r\n",
          stdout);
    const struct job_figures *job = &view->profile->job;
    if (job->ranks.count && !view->options->patterns.count) {
        fputs("job,\"\",load_ns,", stdout);
        put_spread(job, &job->load);
        printf("%zu,\"\",0,\"\"\r\n", job->ranks.count);
    }
    for (size_t i = 0; i < JOB_SECTION_COUNT; i++)
        put_section(view, &job_sections[i]);
}

void job_print_messages_csv(const struct view *view)
{
    const struct job_figures *job = &view->profile->job;
    fputs("from,to,messages,bytes,ranks_per_cell\r\n", stdout);
    vector_for_each (cell, &job->matrix)
        printf("%u,%u,%" PRIu64 ",%" PRIu64 ",%u\r\n", cell->from, cell->to, cell->sent.count,
               cell->sent.size_bytes, job->ranks_per_cell);
}

void job_end_stack_row(const struct timeline_process *process, const struct rank_set *odd)
{
    if (process->has_rank)
        printf("%u,%d\r\n", process->rank, rank_set_has(odd, process->rank));
    else
        fputs(",\r\n", stdout);
}
