// The trees of calls, samples and ranges, with the nodes that have the most time.
#include "export/html/content.h"
#include "report/sample_view.h"
#include "report/tree_rows.h"

static json_t *describe_node(struct content *content, const struct view *view,
                             const struct tree_row *row)
{
    uint32_t name = view->figures.paths[row->path].name;
    const char *note = timeline_timing_mark(view->catalog, name);
    if (view->figures.are_sampled)
        note = sample_node_of(view, row->path)->frame.is_inlined ? "[inlined]" : "";
    struct totals totals = tree_row_totals(view, row);
    return json_pack("[oooooo]", content_name(content, &view->catalog->names[name], note),
                     json_count(row->depth), json_count(totals.total_ns),
                     json_count(totals.self_ns), json_count(totals.calls), json_count(row->levels));
}

static void add_flame(struct content *content, json_t *list, const struct view *view, uint32_t root,
                      const char *title)
{
    uint64_t total_ns = 0;
    for (size_t i = PATH_ROOT_COUNT; i < view->figures.node_count; i++)
        total_ns += view->figures.paths[i].parent == root ? view->figures.paths[i].total_ns : 0;
    if (!total_ns)
        return;
    cleanup(tree_rows_deinit) struct tree_rows tree =
        tree_rows_of(view, root, content->max_nodes, true);
    json_t *nodes = json_array();
    vector_for_each (row, &tree.rows)
        json_array_append_new(nodes, describe_node(content, view, row));
    bool are_sampled = view->figures.are_sampled;
    // clang-format off
    json_array_append_new(list, json_pack(
        "{ss sb so so so sb}",
        "title", title,
        "sampled", are_sampled,
        "total_ns", json_count(total_ns),
        "nodes", nodes,
        "hidden", json_count(tree.hidden),
        "cut", are_sampled ? view->profile->samples.tree.is_cut : view->profile->paths.is_cut));
    // clang-format on
}

json_t *content_flames(struct content *content)
{
    const struct view *view = content->view;
    cleanup(sample_view_deinit) struct view sampled = sample_view_of(view);
    bool samples_lead = view_prefers_sampled_tree(view);
    json_t *list = json_array();
    if (samples_lead)
        add_flame(content, list, &sampled, PATH_CALLS, "Samples");
    add_flame(content, list, view, PATH_CALLS, "Traced calls");
    if (!samples_lead)
        add_flame(content, list, &sampled, PATH_CALLS, "Samples");
    add_flame(content, list, view, PATH_RANGES, "Ranges");
    return list;
}
