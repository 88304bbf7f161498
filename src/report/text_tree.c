#include "report/table.h"
#include "report/text_samples.h"
#include "report/text_untimed.h"
#include "report/tree_rows.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_ROWS = 200,
    UNINDENTED_WIDTH = 60, // for the figures and a name
    MIN_LEVELS = 5,
    MAX_LEVELS = 40
};

struct row_text {
    char lead[2 * MAX_LEVELS + 16], note[128];
    struct totals totals;
    uint32_t name;
};

// Indenting starts over at a fixed depth, and the depth is spelt out, so that lines stay short.
static struct row_text text_of(const struct view *view, const struct tree_row *row)
{
    struct row_text text = { .totals = tree_row_totals(view, row),
                             .name = view->figures.paths[row->path].name };
    size_t levels = (MAX(view->options->width, UNINDENTED_WIDTH) - UNINDENTED_WIDTH) / 2;
    levels = MIN(MAX(levels, MIN_LEVELS), MAX_LEVELS);
    size_t indent = row->depth % levels;
    if (indent == row->depth)
        snprintf(text.lead, sizeof(text.lead), "%*s", 2 * (int)indent, "");
    else
        snprintf(text.lead, sizeof(text.lead), "+%-3zu %*s", row->depth - indent, 2 * (int)indent,
                 "");
    struct counted_text mark = with_untimed_mark(view, text.name, format_unfinished(&text.totals));
    if (view->figures.are_sampled && sample_node_of(view, row->path)->frame.is_inlined)
        mark = (struct counted_text){ " [inlined]" };
    if (row->levels > 1)
        snprintf(text.note, sizeof(text.note), " [%s deep]%s", format_count(row->levels).text,
                 mark.text);
    else
        snprintf(text.note, sizeof(text.note), "%s", mark.text);
    return text;
}

static void print_tree(const struct view *view, uint32_t root, const char *title)
{
    const enum column columns[] = { COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_SELF,
                                    view->figures.are_sampled ? COLUMN_SAMPLES : COLUMN_CALLS,
                                    COLUMN_END };
    cleanup(tree_rows_deinit) struct tree_rows tree = tree_rows_of(view, root, USUAL_ROWS, true);
    if (!tree.rows.count)
        return;
    struct table table = { .view = view, .columns = columns };
    const struct call_path *paths = view->figures.paths;
    for (size_t i = 0; i < view->figures.node_count; i++)
        table.whole_ns += paths[i].parent == root ? paths[i].total_ns : 0;
    vector_for_each (row, &tree.rows) {
        struct row_text text = text_of(view, row);
        table_measure(&table, &text.totals, text.name, strlen(text.lead) + strlen(text.note));
    }
    table_print_header(&table, title, "Name");
    vector_for_each (row, &tree.rows) {
        struct row_text text = text_of(view, row);
        if (!view->figures.are_sampled)
            table.known = certainties_of(view->profile, text.name, true);
        table_print_row(&table, &text.totals, text.lead, text.name, text.note);
    }
    print_hidden(tree.hidden);
}

void print_trees(const struct view *view)
{
    bool is_sampled = view_prefers_sampled_tree(view);
    if (is_sampled) {
        cleanup(sample_view_deinit) struct view sampled = sample_view_of(view);
        print_tree(&sampled, PATH_CALLS, "Sampled call tree");
    } else {
        print_tree(view, PATH_CALLS, "Call tree");
        print_untimed_tree_remark(view);
    }
    print_tree(view, PATH_RANGES, "Range tree");
    if (is_sampled ? view->profile->samples.tree.is_cut : view->profile->paths.is_cut) {
        putchar('\n');
        print_paragraph(view->options->width,
                        "The tree is full at %s nodes, and paths first seen after that are left "
                        "out. The flat profile and --graph are still exact. Narrow the report with "
                        "--thread, --from or --range to see those paths.",
                        format_count(view->profile->request.max_tree_nodes).text);
    }
}
