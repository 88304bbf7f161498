// Gathers each run's figures under names that hold across builds.
#include "report/diff/diff.h"
#include "report/sample_view.h"

static uint32_t name_number(struct diff *diff, const struct name *name, bool is_sampled)
{
    uint64_t key = map_key_of(name->text, strlen(name->text), name->kind * 2 + is_sampled);
    struct map_entry *known = map_insert(&diff->name_numbers, key);
    if (!known->value) {
        *vector_push(&diff->names) = (struct diff_name){ .kind = name->kind,
                                                         .is_sampled = is_sampled,
                                                         .text = xstrdup(name->text) };
        known->value = diff->names.count;
    }
    return (uint32_t)known->value - 1;
}

static bool is_timed_kind(enum name_kind kind)
{
    for (size_t i = 0; i < TIMED_SECTION_COUNT; i++)
        if (sections[i].kind == kind)
            return true;
    return false;
}

static void add_figures(struct diff *diff, const struct view *view)
{
    const struct figures *figures = &view->figures;
    const struct name *names = view->catalog->names;
    for (size_t i = 0; i < view->catalog->name_count; i++) {
        const struct totals *totals = &figures->names[i];
        if (totals_are_empty(totals) || !is_timed_kind(names[i].kind))
            continue;
        uint32_t number = name_number(diff, &names[i], figures->are_sampled);
        struct diff_name *name = &diff->names.items[number];
        name->is_on[vector_last(&diff->runs)->side] = true;
        vector_extend_to(&name->runs, diff->runs.count);
        vector_last(&name->runs)->ns +=
            name->kind == NAME_FUNCTION ? totals->self_ns : totals->total_ns;
        vector_last(&name->runs)->calls += totals->calls;
    }
    for (size_t i = 0; i < figures->arc_count; i++) {
        const struct arc *arc = &figures->arcs[i];
        if (arc->caller == TIMELINE_NONE)
            continue;
        struct diff_arc added = {
            .run = (uint32_t)diff->runs.count - 1,
            .caller = name_number(diff, &names[arc->caller], figures->are_sampled),
            .callee = name_number(diff, &names[arc->callee], figures->are_sampled),
            .self_ns = arc->totals.self_ns,
            .total_ns = arc->totals.total_ns,
            .self_samples =
                figures->are_sampled ? view->profile->samples.arcs.items[i].weight.self : 0,
        };
        *vector_push(&diff->arcs) = added;
    }
}

static bool has_untimed_functions(const struct timeline_catalog *catalog)
{
    for (uint32_t i = 0; i < catalog->timing_count; i++)
        if (timeline_timing(catalog, i) != TIMING_WHOLE)
            return true;
    return false;
}

void diff_add_run(struct diff *diff, enum side side, const char *path,
                  const struct profile *profile)
{
    bool has_untimed = has_untimed_functions(profile->catalog);
    *vector_push(&diff->runs) = (struct diff_run){
        .side = side,
        .path = xstrdup(path),
        .length_ns = profile->to_ns - profile->from_ns,
        .device_ns = profile->kinds[NAME_KERNEL].total_ns + profile->kinds[NAME_COPY].total_ns,
        .rank_count = profile->job.ranks.count ?: 1,
        .has_timed_functions = !has_untimed && profile->kinds[NAME_FUNCTION].self_ns,
        .has_untimed_functions = has_untimed,
        .has_samples = profile->samples.count
    };
    const struct view_options everything = { 0 };
    cleanup(view_deinit) struct view traced;
    view_init(&traced, profile, &everything);
    add_figures(diff, &traced);
    cleanup(sample_view_deinit) struct view sampled = sample_view_of(&traced);
    add_figures(diff, &sampled);
}

static bool is_on_both(const struct diff *diff, uint32_t name)
{
    return diff->names.items[name].is_on[SIDE_OLD] && diff->names.items[name].is_on[SIDE_NEW];
}

struct heir {
    uint32_t name; // the caller that spent most time in it, or itself if it has none
    uint64_t total_ns;
    bool is_visited;
};

// The nearest function on both sides along the heaviest callers, or else one that is not. Each step
// is taken once in all.
static uint32_t find_heir(const struct diff *diff, struct heir *heirs, uint32_t name)
{
    uint32_t last = name;
    for (; !is_on_both(diff, last) && !heirs[last].is_visited; last = heirs[last].name)
        heirs[last].is_visited = true;
    uint32_t found = is_on_both(diff, last) ? last : heirs[last].name;
    for (uint32_t next; name != last; name = next) {
        next = heirs[name].name;
        heirs[name].name = found;
    }
    return found;
}

void diff_charge_callers(struct diff *diff)
{
    autofree struct heir *heirs = xcalloc(diff->names.count, sizeof(*heirs));
    for (uint32_t i = 0; i < diff->names.count; i++)
        heirs[i].name = i;
    vector_for_each (arc, &diff->arcs)
        if (arc->caller != arc->callee && arc->total_ns > heirs[arc->callee].total_ns)
            heirs[arc->callee] = (struct heir){ .name = arc->caller, .total_ns = arc->total_ns };
    vector_for_each (arc, &diff->arcs) {
        if (is_on_both(diff, arc->callee))
            continue;
        uint32_t heir = find_heir(diff, heirs, arc->caller);
        if (!is_on_both(diff, heir))
            continue;
        struct diff_figures *figures = &diff->names.items[heir].runs.items[arc->run];
        figures->ns += arc->self_ns;
        figures->calls += arc->self_samples;
    }
}

void diff_deinit(struct diff *diff)
{
    vector_for_each (run, &diff->runs)
        free(run->path);
    vector_for_each (name, &diff->names) {
        free(name->text);
        vector_deinit(&name->runs);
    }
    vector_deinit(&diff->runs);
    vector_deinit(&diff->names);
    vector_deinit(&diff->arcs);
    vector_deinit(&diff->rows);
    map_deinit(&diff->name_numbers);
}
