#include "timeline/source_ranks.h"

#include <sys/param.h>

static bool is_sound(uint32_t rank, uint32_t size)
{
    return rank < size && size <= MAX_JOB_SIZE;
}

void source_ranks_take(struct source_ranks *ranks, const struct entry *entry)
{
    struct timeline_source *summary = ranks->source->summary;
    if (entry->type == ENTRY_JOB && is_sound(entry->job.rank, entry->job.size)) {
        summary->launcher = catalog_keep_text(ranks->catalog, entry->job.launcher);
        summary->rank = entry->job.rank;
        summary->launched_count = entry->job.size;
        ranks->source->chosen_ranks = catalog_keep_text(ranks->catalog, entry->job.chosen_ranks);
    } else if (entry->type == ENTRY_WORKER && is_sound(entry->worker.rank, entry->worker.size)) {
        map_insert(&ranks->workers, (uint64_t)entry->id + 1)->value = entry->worker.rank;
        ranks->worker_count = MAX(ranks->worker_count, entry->worker.size);
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct timeline_process *a = *(struct timeline_process *const *)left;
    const struct timeline_process *b = *(struct timeline_process *const *)right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(a, b);
}

// Whatever a worker forks or becomes has its rank too.
static void pass_ranks_down(struct timeline_process *processes, size_t count)
{
    VECTOR(struct timeline_process *) in_order = { 0 };
    for (size_t i = 0; i < count; i++)
        *vector_push(&in_order) = &processes[i];
    vector_sort(&in_order, compare_starts);
    cleanup(map_deinit) struct map latest = { 0 }; // by pid plus 1
    vector_for_each (item, &in_order) {
        struct timeline_process *process = *item;
        const struct map_entry *own = map_find(&latest, (uint64_t)process->pid + 1);
        const struct map_entry *parent = map_find(&latest, (uint64_t)process->parent_pid + 1);
        const struct timeline_process *origin = own ? own->pointer : NULL;
        if (!origin || origin->parent_pid != process->parent_pid)
            origin = parent ? parent->pointer : NULL;
        if (origin && origin->has_rank && !process->has_rank) {
            process->has_rank = true;
            process->rank = origin->rank;
        }
        map_insert(&latest, (uint64_t)process->pid + 1)->pointer = process;
    }
    vector_deinit(&in_order);
}

void source_ranks_finish(struct source_ranks *ranks)
{
    struct timeline_source *summary = ranks->source->summary;
    struct catalog *catalog = ranks->catalog;
    summary->has_workers = ranks->workers.count;
    map_for_each (known, &ranks->source->process_ids) {
        struct timeline_process *process = &catalog->processes.items[known->value - 1];
        const struct map_entry *worker = map_find(&ranks->workers, known->key);
        process->source = ranks->source->number;
        process->has_rank = worker || (summary->launcher && !summary->has_workers);
        process->rank = worker ? (uint32_t)worker->value : process->has_rank ? summary->rank : 0;
    }
    if (summary->has_workers && summary->process_count)
        pass_ranks_down(&catalog->processes.items[summary->first_process], summary->process_count);
    catalog->job_size = MAX(catalog->job_size,
                            summary->has_workers ? ranks->worker_count : summary->launched_count);
    map_deinit(&ranks->workers);
}
