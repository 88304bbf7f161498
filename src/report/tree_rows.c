#include "report/tree_rows.h"

// Every parent precedes its children, so a loop in either direction does the work of a recursion.
struct node {
    uint32_t first_child, next_sibling; // 0 for none
    uint8_t children;                   // counted up to 2
    bool under_root, under_match, shown, folded;
};

static struct totals totals_of(const struct call_path *path)
{
    return (struct totals){ path->calls, path->unfinished, path->total_ns, path->self_ns, 0 };
}

static void choose_nodes(const struct view *view, uint32_t root, bool fold, struct node *nodes)
{
    const struct call_path *paths = view->figures.paths;
    size_t count = view->figures.node_count;
    nodes[root].under_root = true;
    for (size_t i = PATH_ROOT_COUNT; i < count; i++) {
        struct node *parent = &nodes[paths[i].parent];
        parent->children += parent->children < 2;
        nodes[i].under_root = parent->under_root;
        nodes[i].under_match = parent->under_match || view->matches[paths[i].name];
        nodes[i].shown = nodes[i].under_root && nodes[i].under_match;
    }
    for (size_t i = count; i-- > PATH_ROOT_COUNT;) {
        struct node *parent = &nodes[paths[i].parent];
        parent->shown |= nodes[i].shown;
        nodes[i].folded =
            fold && parent->children == 1 && paths[paths[i].parent].name == paths[i].name;
    }
}

// A parent never comes after its child, so any first part of this order is a tree.
static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct call_path *paths = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(paths[b].total_ns, paths[a].total_ns);
    return order ? order : COMPARE(a, b);
}

static int as_siblings(const void *left, const void *right, void *context)
{
    const struct view *view = context;
    const struct call_path *a = &view->figures.paths[*(const uint32_t *)left];
    const struct call_path *b = &view->figures.paths[*(const uint32_t *)right];
    struct totals totals_a = totals_of(a), totals_b = totals_of(b);
    return view_compare(view, SORT_TOTAL, a->name, &totals_a, b->name, &totals_b);
}

// Returns how many nodes the limit left out.
static size_t link_nodes(const struct view *view, size_t limit, struct node *nodes)
{
    struct call_path *paths = view->figures.paths;
    autofree uint32_t *order = xcalloc(view->figures.node_count, sizeof(*order));
    size_t count = 0, hidden = 0;
    for (uint32_t i = PATH_ROOT_COUNT; i < view->figures.node_count; i++) {
        if (nodes[i].shown && nodes[i].folded)
            nodes[paths[i].parent].first_child = i;
        else if (nodes[i].shown)
            order[count++] = i;
    }
    if (count > limit) {
        qsort_r(order, count, sizeof(*order), heaviest_first, paths);
        hidden = count - limit;
        count = limit;
    }
    qsort_r(order, count, sizeof(*order), as_siblings, (void *)view);
    while (count--) {
        struct node *parent = &nodes[paths[order[count]].parent];
        nodes[order[count]].next_sibling = parent->first_child;
        parent->first_child = order[count];
    }
    return hidden;
}

struct tree_rows tree_rows_of(const struct view *view, uint32_t root, size_t usual_limit, bool fold)
{
    autofree struct node *nodes = xcalloc(view->figures.node_count, sizeof(*nodes));
    choose_nodes(view, root, fold, nodes);
    struct tree_rows tree = { .hidden = link_nodes(view, view_limit(view, usual_limit), nodes) };

    uint32_t parent = TIMELINE_NONE, depth = 0;
    for (uint32_t next = nodes[root].first_child; next || parent != TIMELINE_NONE;) {
        if (!next) {
            next = nodes[tree.rows.items[parent].path].next_sibling;
            parent = tree.rows.items[parent].parent;
            depth--;
            continue;
        }
        struct tree_row row = { .path = next, .parent = parent, .depth = depth++ };
        do {
            row.levels++;
            row.last_path = next;
            next = nodes[next].first_child;
        } while (nodes[next].folded);
        parent = (uint32_t)tree.rows.count;
        *vector_push(&tree.rows) = row;
    }
    return tree;
}

void tree_rows_deinit(struct tree_rows *tree)
{
    vector_deinit(&tree->rows);
}

struct totals tree_row_totals(const struct view *view, const struct tree_row *row)
{
    const struct call_path *paths = view->figures.paths;
    struct totals totals = totals_of(&paths[row->path]);
    for (uint32_t i = row->last_path; i != row->path; i = paths[i].parent) {
        totals.calls += view->figures.are_sampled ? 0 : paths[i].calls;
        totals.unfinished += paths[i].unfinished;
        totals.self_ns += paths[i].self_ns;
    }
    return totals;
}
