#include "report/view.h"

#include "report/short_names.h"

#include <fnmatch.h>

const struct section sections[SECTION_COUNT] = {
    { NAME_FUNCTION, SORT_SELF, "functions" },  { NAME_RANGE, SORT_TOTAL, "ranges" },
    { NAME_API_CALL, SORT_TOTAL, "api_calls" }, { NAME_KERNEL, SORT_TOTAL, "kernels" },
    { NAME_COPY, SORT_TOTAL, "copies" },        { NAME_MARK, SORT_CALLS, "marks" },
    { NAME_COUNTER, SORT_CALLS, "counters" },
};

const char *name_kind_key(enum name_kind kind)
{
    static const char *const keys[NAME_KIND_COUNT] = {
        [NAME_LABEL] = "label",       [NAME_FUNCTION] = "function", [NAME_RANGE] = "range",
        [NAME_API_CALL] = "api_call", [NAME_KERNEL] = "kernel",     [NAME_COPY] = "copy",
        [NAME_MARK] = "mark",         [NAME_COUNTER] = "counter",   [NAME_STALL] = "stall",
    };
    return keys[kind];
}

static bool text_matches(const struct view_options *options, const char *text)
{
    // A name that was pasted whole may hold brackets and stars of its own.
    vector_for_each (pattern, &options->patterns)
        if (!strcmp(*pattern, text) || fnmatch(*pattern, text, 0) == 0)
            return true;
    return false;
}

bool view_name_matches(const struct view_options *options, const struct name *name)
{
    if (!options->patterns.count || text_matches(options, name->text))
        return true;
    if (name->kind != NAME_FUNCTION && name->kind != NAME_KERNEL)
        return false;
    size_t scope_size;
    autofree char *instance = symbol_with_arguments(name->text, &scope_size);
    if (text_matches(options, instance) || text_matches(options, instance + scope_size))
        return true;
    autofree char *plain = plain_symbol(name->text);
    const char *last_colon = strrchr(plain, ':');
    return text_matches(options, plain) || (last_colon && text_matches(options, last_colon + 1));
}

void view_init(struct view *view, const struct profile *profile, const struct view_options *options)
{
    const struct timeline_catalog *catalog = profile->catalog;
    *view = (struct view){ .profile = profile,
                           .catalog = catalog,
                           .options = options,
                           .matches = xcalloc(catalog->name_count, sizeof(bool)),
                           .figures = { .names = profile->names,
                                        .arcs = profile->arcs.items,
                                        .arc_count = profile->arcs.count,
                                        .paths = profile->paths.paths.items,
                                        .node_count = profile->paths.node_count } };
    for (size_t i = 0; i < catalog->name_count; i++)
        view->matches[i] = view_name_matches(options, &catalog->names[i]);
}

void view_deinit(struct view *view)
{
    free(view->matches);
}

size_t view_limit(const struct view *view, size_t usual_limit)
{
    return view->options->limit ? view->options->limit : usual_limit;
}

static uint64_t sort_value(enum sort_key key, const struct totals *totals)
{
    const uint64_t values[SORT_KEY_COUNT] = {
        [SORT_SELF] = totals->self_ns, [SORT_TOTAL] = totals->total_ns, [SORT_CALLS] = totals->calls
    };
    return values[key];
}

int view_compare(const struct view *view, enum sort_key usual_key, uint32_t name_a,
                 const struct totals *a, uint32_t name_b, const struct totals *b)
{
    enum sort_key key = view->options->sort ? view->options->sort : usual_key;
    int order = COMPARE(sort_value(key, b), sort_value(key, a));
    // Most sampled functions have no samples of their own.
    if (!order && view->figures.are_sampled && key != SORT_NAME)
        order = COMPARE(b->total_ns, a->total_ns);
    if (!order && name_a != TIMELINE_NONE && name_b != TIMELINE_NONE)
        order = strcmp(view->catalog->names[name_a].text, view->catalog->names[name_b].text);
    return order ? order : COMPARE(name_a, name_b);
}

struct name_order {
    const struct view *view;
    enum sort_key usual_key;
};

static int compare_names(const void *left, const void *right, void *context)
{
    const struct name_order *order = context;
    const struct totals *totals = order->view->figures.names;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return view_compare(order->view, order->usual_key, a, &totals[a], b, &totals[b]);
}

struct name_list view_names(const struct view *view, enum name_kind kind, enum sort_key usual_key,
                            size_t usual_limit)
{
    struct name_list list = { .items = xcalloc(view->catalog->name_count, sizeof(uint32_t)) };
    for (uint32_t i = 0; i < view->catalog->name_count; i++)
        if (view->catalog->names[i].kind == kind && view->matches[i] &&
            !totals_are_empty(&view->figures.names[i]))
            list.items[list.count++] = i;
    struct name_order order = { view, usual_key };
    qsort_r(list.items, list.count, sizeof(*list.items), compare_names, &order);
    name_list_cut(&list, view_limit(view, usual_limit));
    return list;
}

void name_list_cut(struct name_list *list, size_t limit)
{
    list->hidden = list->count > limit ? list->count - limit : 0;
    list->count -= list->hidden;
}

void name_list_deinit(struct name_list *list)
{
    free(list->items);
}

bool *view_listed_functions(const struct view *view)
{
    cleanup(name_list_deinit) struct name_list functions =
        view_names(view, NAME_FUNCTION, SORT_SELF, NO_LIMIT);
    bool *listed = xcalloc(view->catalog->name_count, sizeof(bool));
    for (size_t i = 0; i < functions.count; i++)
        listed[functions.items[i]] = true;
    return listed;
}

struct arc *view_arcs(const struct view *view, size_t *ret_count)
{
    autofree bool *listed = view_listed_functions(view);
    struct arc *arcs = xcalloc(view->profile->arcs.count, sizeof(*arcs));
    *ret_count = 0;
    vector_for_each (arc, &view->profile->arcs)
        if (arc->totals.calls && arc->caller != TIMELINE_NONE &&
            (listed[arc->caller] || listed[arc->callee]))
            arcs[(*ret_count)++] = *arc;
    return arcs;
}

bool view_shows_stack(const struct view *view, const struct open_stack *stack)
{
    vector_for_each (frame, &stack->frames)
        if (view->matches[frame->name])
            return true;
    return false;
}
