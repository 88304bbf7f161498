#include "report/table.h"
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
                             .name = view->profile->paths.paths.items[row->path].name };
    size_t levels = (MAX(view->options->width, UNINDENTED_WIDTH) - UNINDENTED_WIDTH) / 2;
    levels = MIN(MAX(levels, MIN_LEVELS), MAX_LEVELS);
    size_t indent = row->depth % levels;
    if (indent == row->depth)
        snprintf(text.lead, sizeof(text.lead), "%*s", 2 * (int)indent, "");
    else
        snprintf(text.lead, sizeof(text.lead), "+%-3zu %*s", row->depth - indent, 2 * (int)indent,
                 "");
    if (row->levels > 1)
        snprintf(text.note, sizeof(text.note), " [%s deep]%s", format_count(row->levels).text,
                 format_unfinished(&text.totals).text);
    else
        snprintf(text.note, sizeof(text.note), "%s", format_unfinished(&text.totals).text);
    return text;
}

static void print_tree(const struct view *view, uint32_t root, const char *title)
{
    static const enum column columns[] = { COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_SELF,
                                           COLUMN_CALLS, COLUMN_END };
    cleanup(tree_rows_deinit) struct tree_rows tree = tree_rows_of(view, root, USUAL_ROWS, true);
    if (!tree.rows.count)
        return;
    struct table table = { .view = view, .columns = columns };
    vector_for_each (path, &view->profile->paths.paths)
        table.whole_ns += path->parent == root ? path->total_ns : 0;
    vector_for_each (row, &tree.rows) {
        struct row_text text = text_of(view, row);
        table_measure(&table, &text.totals, text.name, strlen(text.lead) + strlen(text.note));
    }
    table_print_header(&table, title, "Name");
    vector_for_each (row, &tree.rows) {
        struct row_text text = text_of(view, row);
        table_print_row(&table, &text.totals, text.lead, text.name, text.note);
    }
    print_hidden(tree.hidden);
}

void print_trees(const struct view *view)
{
    print_tree(view, PATH_CALLS, "Call tree");
    print_tree(view, PATH_RANGES, "Range tree");
    if (view->profile->paths.is_cut) {
        putchar('\n');
        print_paragraph(view->options->width,
                        "The tree is full at %s nodes, and paths first seen after that are left "
                        "out. The flat profile and --graph are still exact. Narrow the report with "
                        "--thread, --from or --range to see those paths.",
                        format_count(view->profile->request.max_tree_nodes).text);
    }
}
