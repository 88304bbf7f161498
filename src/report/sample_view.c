#include "report/sample_view.h"

struct totals totals_of_weight(const struct sample_weight *weight, uint64_t samples)
{
    return (struct totals){ .calls = samples,
                            .total_ns = weight->total_ns,
                            .self_ns = weight->self_ns };
}

static struct call_path *paths_of(const struct sample_tree *tree)
{
    struct call_path *paths = xcalloc(PATH_ROOT_COUNT + tree->nodes.count, sizeof(*paths));
    for (size_t i = 0; i < PATH_ROOT_COUNT; i++)
        paths[i] = (struct call_path){ .name = TIMELINE_NONE, .parent = TIMELINE_NONE };
    struct call_path *path = paths + PATH_ROOT_COUNT;
    vector_for_each (node, &tree->nodes)
        *path++ = (struct call_path){
            .name = node->frame.name,
            .kind = NAME_FUNCTION,
            .parent = node->parent == TIMELINE_NONE ? PATH_CALLS : PATH_ROOT_COUNT + node->parent,
            .calls = node->weight.total,
            .total_ns = node->weight.total_ns,
            .self_ns = node->weight.self_ns,
        };
    return paths;
}

struct view sample_view_of(const struct view *view)
{
    const struct sample_profile *samples = &view->profile->samples;
    struct totals *names = xcalloc(view->catalog->name_count, sizeof(*names));
    for (size_t i = 0; i < view->catalog->name_count; i++)
        names[i] = totals_of_weight(&samples->names[i].weight, samples->names[i].weight.self);
    struct arc *arcs = xcalloc(samples->arcs.count, sizeof(*arcs));
    for (size_t i = 0; i < samples->arcs.count; i++) {
        const struct sampled_arc *arc = &samples->arcs.items[i];
        arcs[i] = (struct arc){ .caller = arc->caller,
                                .callee = arc->callee,
                                .totals = totals_of_weight(&arc->weight, arc->weight.total) };
    }
    struct view sampled = *view;
    sampled.figures = (struct figures){ .are_sampled = true,
                                        .names = names,
                                        .arcs = arcs,
                                        .arc_count = samples->arcs.count,
                                        .paths = paths_of(&samples->tree),
                                        .node_count = PATH_ROOT_COUNT + samples->tree.nodes.count };
    return sampled;
}

void sample_view_deinit(struct view *view)
{
    free(view->figures.names);
    free(view->figures.arcs);
    free(view->figures.paths);
}

const struct sample_node *sample_node_of(const struct view *view, uint32_t path)
{
    return &view->profile->samples.tree.nodes.items[path - PATH_ROOT_COUNT];
}

bool view_prefers_samples(const struct view *view)
{
    return view->options->samples ||
           (view->profile->samples.count && totals_are_empty(&view->profile->kinds[NAME_FUNCTION]));
}

bool view_prefers_sampled_tree(const struct view *view)
{
    const struct profile *profile = view->profile;
    return view_prefers_samples(view) ||
           (profile->samples.count && !profile->kinds[NAME_FUNCTION].total_ns);
}

struct name_list view_sampled_arcs(const struct view *sampled)
{
    autofree bool *listed = view_listed_functions(sampled);
    struct name_list list = { .items = xcalloc(sampled->figures.arc_count, sizeof(uint32_t)) };
    for (uint32_t i = 0; i < sampled->figures.arc_count; i++)
        if (listed[sampled->figures.arcs[i].caller] || listed[sampled->figures.arcs[i].callee])
            list.items[list.count++] = i;
    return list;
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct view *view = context;
    const struct sampled_line *a = &view->profile->samples.lines.items[*(const uint32_t *)left];
    const struct sampled_line *b = &view->profile->samples.lines.items[*(const uint32_t *)right];
    struct totals totals_a = totals_of_weight(&a->weight, a->weight.self);
    struct totals totals_b = totals_of_weight(&b->weight, b->weight.self);
    int order = view_compare(view, SORT_SELF, a->frame.name, &totals_a, b->frame.name, &totals_b);
    if (!order)
        order = COMPARE(a->frame.file, b->frame.file);
    return order ? order : COMPARE(a->frame.line, b->frame.line);
}

struct name_list view_lines(const struct view *view, size_t usual_limit)
{
    const struct sample_profile *samples = &view->profile->samples;
    struct name_list list = { .items = xcalloc(samples->lines.count, sizeof(uint32_t)) };
    for (uint32_t i = 0; i < samples->lines.count; i++)
        if (view->matches[samples->lines.items[i].frame.name])
            list.items[list.count++] = i;
    qsort_r(list.items, list.count, sizeof(*list.items), compare_lines, (void *)view);
    name_list_cut(&list, view_limit(view, usual_limit));
    return list;
}

static bool has_match(const struct view *view, const struct kept_sample *kept)
{
    vector_for_each (frame, &kept->frames)
        if (view->matches[frame->name])
            return true;
    return false;
}

struct wait_order {
    const struct view *view;
    const struct wait_site *waits;
};

static int compare_waits(const void *left, const void *right, void *context)
{
    const struct wait_order *by = context;
    const struct wait_site *a = &by->waits[*(const uint32_t *)left];
    const struct wait_site *b = &by->waits[*(const uint32_t *)right];
    struct totals totals_a = { .calls = a->count, .total_ns = a->total_ns, .self_ns = a->total_ns };
    struct totals totals_b = { .calls = b->count, .total_ns = b->total_ns, .self_ns = b->total_ns };
    int order = view_compare(by->view, SORT_TOTAL, a->call, &totals_a, b->call, &totals_b);
    if (!order)
        order = view_compare(by->view, SORT_TOTAL, a->caller.name, &totals_a, b->caller.name,
                             &totals_b);
    return order ? order : COMPARE(a->longest.thread, b->longest.thread);
}

struct name_list view_waits(const struct view *view, const struct wait_site *waits, size_t count,
                            size_t usual_limit)
{
    struct name_list list = { .items = xcalloc(count, sizeof(uint32_t)) };
    for (uint32_t i = 0; i < count; i++)
        if (has_match(view, &waits[i].longest))
            list.items[list.count++] = i;
    qsort_r(list.items, list.count, sizeof(*list.items), compare_waits,
            &(struct wait_order){ view, waits });
    name_list_cut(&list, view_limit(view, usual_limit));
    return list;
}

struct name_list view_sampled_stacks(const struct view *view)
{
    size_t thread_count = view->catalog->thread_count;
    autofree bool *has_open_calls = xcalloc(thread_count, sizeof(bool));
    vector_for_each (stack, &view->profile->end.stacks)
        if (stack->kind == STACK_THREAD)
            has_open_calls[stack->owner] = true;
    struct name_list list = { .items = xcalloc(thread_count, sizeof(uint32_t)) };
    const struct sampled_thread *threads = view->profile->samples.threads;
    for (uint32_t i = 0; i < thread_count; i++)
        if (threads[i].last.kind == SAMPLE_WAITING && has_match(view, &threads[i].last))
            list.items[list.count++] = i;
    for (uint32_t i = 0; i < thread_count; i++)
        if (threads[i].last.kind == SAMPLE_RUNNING && !has_open_calls[i] &&
            has_match(view, &threads[i].last))
            list.items[list.count++] = i;
    return list;
}

uint64_t kept_sample_age_ns(const struct view *view, const struct kept_sample *kept)
{
    if (kept->kind == SAMPLE_WAITING)
        return kept->end_ns - kept->start_ns;
    uint64_t end_ns = sample_profile_end_ns(&view->profile->samples, kept->thread);
    return end_ns > kept->end_ns ? end_ns - kept->end_ns : 0;
}

const char *kept_sample_kind_key(const struct kept_sample *kept)
{
    return kept->kind == SAMPLE_WAITING ? "wait" : "last_sample";
}

struct name name_at_frame(const struct view *view, const struct sample_frame *frame)
{
    if (frame->name == TIMELINE_NONE)
        return (struct name){ NAME_FUNCTION, "", "", "", "", 0 };
    struct name name = view->catalog->names[frame->name];
    name.file = view->catalog->names[frame->file].text;
    name.line = *name.file ? frame->line : 0;
    return name;
}
