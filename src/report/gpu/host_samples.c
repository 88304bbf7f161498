// Samples stand in for function calls where a thread has none.
#include "report/gpu/host.h"

#include <sys/param.h>

// The stack as far as it is the program's own: what it calls in drivers and in the C library says
// little about which of its parts is at work.
static uint32_t node_of(struct analysis *analysis, const struct timeline_sample *sample)
{
    uint32_t node = NODE_SAMPLED;
    for (size_t i = 0; i < sample->depth; i++) {
        uint32_t name = sample->frames[i].name;
        if (analysis->roles[name] == ROLE_DRIVER && node != NODE_SAMPLED)
            break;
        if (analysis->roles[name] != ROLE_DRIVER && analysis->roles[name] != ROLE_SYSTEM)
            node = ledger_child(&analysis->ledger, node, name);
    }
    return node == NODE_SAMPLED ? NODE_ROOT : node;
}

void host_add_sample(struct host_thread *thread, const struct timeline_sample *sample)
{
    if (sample->kind == SAMPLE_THREAD_TIME)
        return;
    struct sighting sighting = { .from_ns = sample->start_ns,
                                 .to_ns = sample->end_ns,
                                 .node = node_of(thread->analysis, sample),
                                 .wait = TIMELINE_NONE };
    if (sample->kind == SAMPLE_WAITING)
        sighting.wait = sample->frames[sample->depth - 1].name;
    else // samples come a little further apart than the CPU time that they stand for
        sighting.from_ns -= MIN(sample->running_ns + sample->running_ns / 2, sighting.from_ns);
    thread->is_sampled |= sample->kind == SAMPLE_RUNNING;
    *vector_push(&thread->sightings) = sighting;
}

static int compare_ends(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return COMPARE(a->to_ns, b->to_ns);
}

void host_sort_samples(struct host_thread *thread)
{
    vector_sort(&thread->sightings, compare_ends);
}

// The last sample, if it found the thread running its own code in the gap that is still open.
static const struct sighting *last_in_gap(const struct host_thread *thread)
{
    const struct sighting *last =
        thread->next_sighting ? &thread->sightings.items[thread->next_sighting - 1] : NULL;
    return last && last->wait == TIMELINE_NONE && !last->call_ns &&
                   last->to_ns > thread->open.items->from_ns
               ? last
               : NULL;
}

const struct sighting *host_sighting(struct host_thread *thread, uint64_t *until_ns)
{
    const struct sighting *items = thread->sightings.items;
    size_t count = thread->sightings.count;
    while (thread->next_sighting < count && items[thread->next_sighting].to_ns <= thread->now_ns)
        thread->next_sighting++;
    const struct sighting *next =
        thread->next_sighting < count ? &items[thread->next_sighting] : NULL;
    const struct sighting *last = last_in_gap(thread);
    bool is_next_in_gap = next && next->to_ns <= thread->open.items->launch->launch_ns;

    // The end of a gap is more like its last sample than like what comes after the launch.
    uint64_t reach_ns = last ? last->to_ns + (last->to_ns - last->from_ns) : 0;
    if (!is_next_in_gap && thread->now_ns < reach_ns) {
        *until_ns = MIN(*until_ns, reach_ns);
        return last;
    }
    if (!next)
        return NULL;
    // A thread that is seen twice in one place stayed there, even if it lost its CPU in between.
    bool has_begun =
        next->from_ns <= thread->now_ns ||
        (last && is_next_in_gap && next->wait == TIMELINE_NONE && next->node == last->node);
    *until_ns = MIN(*until_ns, has_begun ? next->to_ns : next->from_ns);
    return has_begun ? next : NULL;
}

void host_mark_samples(struct host_thread *thread, uint64_t call_start_ns, uint64_t call_end_ns)
{
    for (; thread->next_unmarked < thread->sightings.count; thread->next_unmarked++) {
        struct sighting *sighting = &thread->sightings.items[thread->next_unmarked];
        if (sighting->to_ns > call_end_ns)
            break;
        if (sighting->to_ns > call_start_ns && sighting->node != NODE_ROOT)
            sighting->call_ns = call_start_ns;
    }
}

static int compare_launches(const void *left, const void *right)
{
    const struct question *a = left, *b = right;
    return COMPARE(a->launch->launch_ns, b->launch->launch_ns);
}

// Where each operation was last seen being launched from, by its name and its ranges.
static struct map_entry *known_site(struct map *sites, const struct launch *launch)
{
    return map_insert(sites, ((uint64_t)launch->place.ranges + 1) << 32 | launch->name);
}

// A launch is over in microseconds, so the samples beside it are mostly of other code. Only those
// taken inside API calls say who talks to the device.
void host_place_by_samples(struct host_thread *thread)
{
    size_t count = 0;
    vector_for_each (sighting, &thread->sightings)
        if (sighting->call_ns)
            thread->sightings.items[count++] = *sighting;
    if (!count)
        return;
    const struct sighting *in_calls = thread->sightings.items;
    vector_sort(&thread->questions, compare_launches);

    // The first round only learns, so that launches before the first sample of their kind gain too.
    cleanup(map_deinit) struct map sites = { 0 };
    for (int round = 0; round < 2; round++) {
        size_t next = 0;
        vector_for_each (question, &thread->questions) {
            struct launch *launch = question->launch;
            if (launch->thread != thread->index || launch->place.calls != NODE_ROOT)
                continue;
            while (next < count && in_calls[next].call_ns < launch->launch_ns)
                next++;
            struct map_entry *site = known_site(&sites, launch);
            if (next < count && in_calls[next].call_ns == launch->launch_ns &&
                (round || !site->value))
                site->value = in_calls[next].node;
            if (!round)
                continue;
            uint32_t node = (uint32_t)site->value;
            if (!node)
                node = ledger_common_ancestor(&thread->analysis->ledger,
                                              in_calls[next ? next - 1 : 0].node,
                                              in_calls[MIN(next, count - 1)].node);
            launch->place.calls = node == NODE_SAMPLED ? NODE_ROOT : node;
        }
    }
}
