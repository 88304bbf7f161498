#include "report/untimed.h"

#include "report/facts.h"
#include "report/profile.h"

#include <sys/param.h>

void untimed_take_count(void *context, const struct timeline_count *count)
{
    struct profile *profile = context;
    map_insert(&profile->counted.arcs, arc_key(count->caller, count->callee))->value +=
        count->calls;
    profile->counted.is_estimate |= count->is_estimate;
    struct thread_use *use = &profile->threads[count->thread];
    use->first_ns = MIN(use->first_ns, count->start_ns);
    use->last_ns = MAX(use->last_ns, count->end_ns);
}

void untimed_add_up(struct profile *profile, struct map *arc_numbers)
{
    map_for_each (counted, &profile->counted.arcs) {
        struct arc arc = { .caller = (uint32_t)(counted->key >> 32),
                           .callee = (uint32_t)counted->key - 1 };
        struct map_entry *number = map_insert(arc_numbers, counted->key);
        if (!number->value) {
            *vector_push(&profile->arcs) = arc;
            number->value = profile->arcs.count;
        }
        profile->arcs.items[number->value - 1].totals.calls += counted->value;
        profile->names[arc.callee].calls += counted->value;
    }
    map_deinit(&profile->counted.arcs);

    // A stand-in stands on the nearest timed frame, which need not be its caller.
    size_t kept = 0;
    vector_for_each (arc, &profile->arcs)
        if (arc->totals.calls || timeline_timing(profile->catalog, arc->callee) == TIMING_WHOLE)
            profile->arcs.items[kept++] = *arc;
    profile->arcs.count = kept;
}

// A trail that was cut short has timed calls that are later than its last counts.
static enum certainty certainty_of_counts(const struct profile *profile)
{
    if (profile->counted.is_estimate)
        return FIGURE_ESTIMATE;
    const uint64_t *lost = profile->catalog->lost;
    bool has_lost_calls = lost[LOSS_RING_FULL] || lost[LOSS_NO_RING] || lost[LOSS_CORRUPT];
    return profile->is_complete && !has_lost_calls ? FIGURE_EXACT : FIGURE_PARTIAL;
}

struct certainties certainties_of(const struct profile *profile, uint32_t name, bool in_tree)
{
    enum timing timing = timeline_timing(profile->catalog, name);
    if (timing == TIMING_WHOLE)
        return (struct certainties){ FIGURE_EXACT, FIGURE_EXACT };
    struct certainties known = { certainty_of_counts(profile),
                                 timing == TIMING_NONE ? FIGURE_UNKNOWN : FIGURE_PARTIAL };
    if (in_tree || timing == TIMING_OFF)
        known.calls = FIGURE_PARTIAL;
    return known;
}

struct exactness exactness_of(const struct profile *profile, uint32_t name, bool in_tree)
{
    const struct timeline_catalog *catalog = profile->catalog;
    bool has_all = profile->is_complete && count_lost(catalog) == catalog->lost[LOSS_SAMPLES];
    struct certainties known = certainties_of(profile, name, in_tree);
    return (struct exactness){ has_all && known.calls == FIGURE_EXACT,
                               has_all && known.times == FIGURE_EXACT };
}

const char *timing_key(const struct timeline_catalog *catalog, uint32_t name)
{
    static const char *const keys[TIMING_KIND_COUNT] = { [TIMING_WHOLE] = "time",
                                                         [TIMING_NONE] = "pg",
                                                         [TIMING_COUNTED] = "count",
                                                         [TIMING_OFF] = "off" };
    return keys[timeline_timing(catalog, name)];
}
