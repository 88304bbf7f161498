#include "report/job/places.h"

#include "report/profile.h"

#include <signal.h>
#include <sys/wait.h>

// A rank has many threads, and perhaps a script around it. The one that speaks for it is the
// greatest in these.
struct candidate {
    uint64_t merits[4];
    struct rank_group place;
};

uint32_t rank_group_frame(const struct rank_group *group, size_t position)
{
    if (group->stack && position < group->stack->frames.count)
        return group->stack->frames.items[position].name;
    if (group->sample && position < group->sample->frames.count)
        return group->sample->frames.items[position].name;
    return TIMELINE_NONE;
}

static bool waits_for_ranks(const struct name *name)
{
    return !strncmp(name->text, "MPI_", 4) || !strncmp(name->text, "PMPI_", 5) ||
           !strncmp(name->text, "nccl", 4) ||
           (name->kind == NAME_API_CALL && strstr(name->text, "Synchronize"));
}

static void consider(const struct profile *profile, struct candidate *candidates, uint32_t thread,
                     struct rank_group place)
{
    const struct timeline_catalog *catalog = profile->catalog;
    const struct timeline_process *process = &catalog->processes[catalog->threads[thread].process];
    const struct rank_use *use = job_find_rank(&profile->job, process);
    if (!use)
        return;
    uint32_t name;
    // A sleeping rank's last sample can be old. Had it stayed in MPI, the call would be open.
    bool is_stale = place.kind == PLACE_SAMPLE && use->mpi_ns;
    for (size_t i = 0; !is_stale && (name = rank_group_frame(&place, i)) != TIMELINE_NONE; i++)
        place.is_waiting |= waits_for_ranks(&catalog->names[name]);
    bool is_main = catalog->threads[thread].tid == process->pid;
    bool has_calls = place.stack && place.stack->kind != STACK_RANGES;
    struct candidate new = { { place.stack && place.is_waiting, 1 + is_main,
                               place.stack ? 1 + has_calls : 0,
                               profile->samples.threads[thread].time.running_ns },
                             place };
    struct candidate *best = &candidates[use - profile->job.ranks.items];
    size_t i = 0;
    while (i + 1 < COUNT_OF(new.merits) && new.merits[i] == best->merits[i])
        i++;
    if (new.merits[i] > best->merits[i])
        *best = new;
}

static void find_places(const struct profile *profile, struct candidate *candidates)
{
    vector_for_each (stack, &profile->end.stacks)
        if (stack->kind < STACK_KIND_COUNT)
            consider(profile, candidates, stack->owner,
                     (struct rank_group){ .kind = PLACE_CALLS, .stack = stack });
    for (uint32_t i = 0; i < profile->catalog->thread_count; i++) {
        const struct kept_sample *last = &profile->samples.threads[i].last;
        enum place_kind kind = last->kind == SAMPLE_WAITING ? PLACE_WAIT : PLACE_SAMPLE;
        if (last->frames.count)
            consider(profile, candidates, i, (struct rank_group){ .kind = kind, .sample = last });
    }
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

// Only the end of a trail's own command is known, and only when the window reaches it.
static void note_ending(const struct profile *profile, const struct rank_use *use,
                        struct rank_group *place)
{
    const struct timeline_source *source = &profile->catalog->sources[use->source];
    if (!place->stack && !place->sample)
        place->kind = PLACE_UNKNOWN;
    if (source->has_workers || source->ending != ENDING_COMMAND_ENDED ||
        source->wait_status == -1 || source->end_ns > profile->to_ns)
        return;
    if (WIFEXITED(source->wait_status) && !place->stack)
        *place = (struct rank_group){ .kind = PLACE_EXITED };
    if (WIFSIGNALED(source->wait_status) && is_crash(WTERMSIG(source->wait_status)))
        place->crash_signal = WTERMSIG(source->wait_status);
}

// A library that polls is somewhere else in each sample, so the frames inside it do not count.
static uint64_t key_of(const struct profile *profile, const struct rank_group *place)
{
    const int facts[] = { (int)place->kind, place->crash_signal };
    const uint64_t seed = map_key_of(facts, sizeof(facts), 0);
    uint64_t key = seed;
    uint32_t name;
    for (size_t i = 0; (name = rank_group_frame(place, i)) != TIMELINE_NONE; i++) {
        const char *text = profile->catalog->names[name].text;
        bool starts_over = place->sample && waits_for_ranks(&profile->catalog->names[name]);
        key = map_key_of(text, strlen(text) + 1, starts_over ? seed : key);
    }
    return key;
}

static uint64_t size_of(const struct rank_group *group)
{
    return rank_set_count(&group->ranks);
}

// Those that crashed; or else those that the others wait for; or else the fewest.
static void mark_odd(rank_groups *groups, uint64_t rank_count)
{
    uint64_t crashed = 0, not_waiting = 0, least = UINT64_MAX, in_least = 0;
    vector_for_each (group, groups) {
        uint64_t size = size_of(group);
        crashed += group->crash_signal ? size : 0;
        not_waiting += group->is_waiting ? 0 : size;
        if (size < least) {
            least = size;
            in_least = 0;
        }
        in_least += size == least ? size : 0;
    }
    vector_for_each (group, groups) {
        if (crashed && crashed < rank_count)
            group->is_odd = group->crash_signal;
        else if (not_waiting && 2 * not_waiting <= rank_count)
            group->is_odd = !group->is_waiting;
        else
            group->is_odd = size_of(group) == least && 2 * in_least < rank_count;
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct rank_group *a = left, *b = right;
    if (a->is_odd != b->is_odd)
        return a->is_odd ? -1 : 1;
    int order = COMPARE(size_of(b), size_of(a));
    return order ? order : COMPARE(a->ranks.runs.items[0].first, b->ranks.runs.items[0].first);
}

rank_groups rank_groups_of(const struct profile *profile)
{
    const struct job_figures *job = &profile->job;
    autofree struct candidate *candidates = xcalloc(job->ranks.count, sizeof(*candidates));
    find_places(profile, candidates);
    rank_groups groups = { 0 };
    vector_reserve(&groups, 1);
    cleanup(map_deinit) struct map numbers = { 0 }; // each plus 1
    cleanup(map_deinit) struct map of_rank = { 0 }; // by rank plus 1
    for (size_t i = 0; i < job->ranks.count; i++) {
        struct rank_group *place = &candidates[i].place;
        note_ending(profile, &job->ranks.items[i], place);
        struct map_entry *number = map_insert(&numbers, key_of(profile, place));
        if (!number->value) {
            *vector_push(&groups) = *place;
            number->value = groups.count;
        }
        rank_set_add(&groups.items[number->value - 1].ranks, job->ranks.items[i].rank);
        map_insert(&of_rank, job->ranks.items[i].rank + 1)->value = number->value - 1;
    }
    vector_for_each (awaited, &job->awaited.pairs)
        rank_set_add(&groups.items[map_insert(&of_rank, awaited->rank + 1)->value].peers,
                     awaited->peer);
    mark_odd(&groups, job->ranks.count);
    vector_sort(&groups, compare_groups);
    return groups;
}

void rank_groups_deinit(rank_groups *groups)
{
    vector_for_each (group, groups) {
        rank_set_deinit(&group->ranks);
        rank_set_deinit(&group->peers);
    }
    vector_deinit(groups);
}

struct rank_set odd_ranks(const rank_groups *groups)
{
    struct rank_set odd = { 0 };
    vector_for_each (group, groups)
        for (size_t i = 0; group->is_odd && i < group->ranks.runs.count; i++)
            rank_set_add_run(&odd, group->ranks.runs.items[i].first,
                             group->ranks.runs.items[i].last);
    return odd;
}
