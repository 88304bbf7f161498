#include "record/workers.h"

#include "record/sampling/proc_files.h"

// Under a launcher of its own, --ranks has chosen the recorder, with all that it starts.
static bool chooses(const struct workers *workers)
{
    return workers && workers->options->ranks && !workers->options->place.launcher;
}

static struct job_place read_place(uint32_t pid)
{
    size_t size = 0;
    autofree char *environment = proc_environment(pid, &size);
    return launcher_place_in(cursor_over(environment, size));
}

bool workers_admit(struct workers *workers, uint32_t pid)
{
    if (!workers || !pid)
        return true;
    if (!workers->has_met_command &&
        pid == (uint32_t)*workers->command_pid) { // it has our environment
        workers->has_met_command = true;
        return true;
    }
    const struct job_place *own = &workers->options->place;
    struct job_place place = read_place(pid);
    bool is_worker = place.launcher && (place.launcher != own->launcher ||
                                        place.rank != own->rank || place.size != own->size);
    bool is_chosen =
        !is_worker || !chooses(workers) || rank_set_has(workers->options->ranks, place.rank);

    pthread_mutex_lock(&workers->lock);
    struct map_entry *old = map_find(&workers->places, pid);
    if (is_worker)
        map_insert(&workers->places, pid)->value = (uint64_t)place.size << 32 | place.rank;
    else if (old)
        map_remove(&workers->places, old);
    workers->has_met_chosen |= is_worker && is_chosen;
    pthread_mutex_unlock(&workers->lock);
    return is_chosen;
}

// 0 unless it is a worker.
static uint64_t place_of(struct workers *workers, uint32_t pid)
{
    pthread_mutex_lock(&workers->lock);
    const struct map_entry *known = map_find(&workers->places, pid);
    uint64_t place = known ? known->value : 0;
    pthread_mutex_unlock(&workers->lock);
    return place;
}

bool workers_leaves_out(struct workers *workers, uint32_t pid)
{
    uint64_t place = chooses(workers) ? place_of(workers, pid) : 0;
    return place && !rank_set_has(workers->options->ranks, (uint32_t)place);
}

void workers_describe(struct workers *workers, struct sink *sink, uint32_t pid, uint32_t process)
{
    uint64_t place = workers ? place_of(workers, pid) : 0;
    if (place)
        sink_entry(sink, &(struct entry){ .type = ENTRY_WORKER,
                                          .id = process,
                                          .worker = { (uint32_t)place, place >> 32 } });
}

void workers_finish(struct workers *workers, struct sink *sink)
{
    if (!chooses(workers))
        return;
    pthread_mutex_lock(&workers->lock);
    bool has_met_chosen = workers->has_met_chosen;
    pthread_mutex_unlock(&workers->lock);
    if (!has_met_chosen)
        sink_notice(sink, "--ranks chose nothing: the command started no process with such a rank");
}

void workers_deinit(struct workers *workers)
{
    map_deinit(&workers->places);
}
