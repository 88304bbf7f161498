// Each function between its callers and its callees, as gprof shows them, but with measured times.
#include "report/table.h"
#include "report/text_samples.h"
#include "report/text_untimed.h"

#include <stdio.h>

enum {
    USUAL_FUNCTIONS = 20,
    USUAL_NEIGHBOURS = 10
};

// The arcs in order of one of their ends.
struct side {
    const struct view *view;
    bool of_callers;
    struct arc *arcs;
    size_t *starts; // for each name: where its arcs begin
};

static uint32_t near_end(const struct side *side, const struct arc *arc)
{
    return side->of_callers ? arc->callee : arc->caller;
}

static uint32_t far_end(const struct side *side, const struct arc *arc)
{
    return side->of_callers ? arc->caller : arc->callee;
}

static int compare_arcs(const void *left, const void *right, void *context)
{
    const struct side *side = context;
    const struct arc *a = left, *b = right;
    if (near_end(side, a) != near_end(side, b))
        return COMPARE(near_end(side, a), near_end(side, b));
    enum sort_key key = a->totals.total_ns || b->totals.total_ns ? SORT_TOTAL : SORT_CALLS;
    return view_compare(side->view, key, far_end(side, a), &a->totals, far_end(side, b),
                        &b->totals);
}

static struct side side_of(const struct view *view, bool of_callers)
{
    size_t name_count = view->catalog->name_count, count = 0;
    struct side side = { view, of_callers, xcalloc(view->figures.arc_count, sizeof(struct arc)),
                         xcalloc(name_count + 1, sizeof(size_t)) };
    for (size_t i = 0; i < view->figures.arc_count; i++) {
        const struct arc *arc = &view->figures.arcs[i];
        if (near_end(&side, arc) != TIMELINE_NONE) {
            side.arcs[count++] = *arc;
            side.starts[near_end(&side, arc) + 1]++;
        }
    }
    for (size_t i = 0; i < name_count; i++)
        side.starts[i + 1] += side.starts[i];
    qsort_r(side.arcs, count, sizeof(*side.arcs), compare_arcs, &side);
    return side;
}

static void side_deinit(struct side *side)
{
    free(side->arcs);
    free(side->starts);
}

static void print_side(struct table *table, const struct side *side, uint32_t function)
{
    size_t count = side->starts[function + 1] - side->starts[function];
    size_t limit = view_limit(table->view, USUAL_NEIGHBOURS);
    for (size_t i = 0; i < count && i < limit; i++) {
        const struct arc *arc = &side->arcs[side->starts[function] + i];
        table->known = shown_certainties(table->view, arc->callee, true);
        table_print_row(table, &arc->totals, side->of_callers ? "   from " : "  calls ",
                        far_end(side, arc), arc->caller == TIMELINE_NONE ? "untraced code" : "");
    }
    print_hidden(count > limit ? count - limit : 0);
}

static struct counted_text note_of(const struct view *view, uint32_t function)
{
    struct counted_text note = format_unfinished(&view->figures.names[function]);
    if (view->figures.are_sampled)
        snprintf(note.text, sizeof(note.text), "%s", inlining_note(view, function));
    return with_untimed_mark(view, function, note);
}

static void print_functions(const struct view *view, const char *title, const enum column *columns)
{
    cleanup(name_list_deinit) struct name_list functions =
        view_names(view, NAME_FUNCTION, SORT_TOTAL, USUAL_FUNCTIONS);
    if (!functions.count)
        return;
    cleanup(side_deinit) struct side callers = side_of(view, true);
    cleanup(side_deinit) struct side callees = side_of(view, false);
    struct table table = { .view = view,
                           .columns = columns,
                           .whole_ns = view->profile->samples.running_ns };
    for (size_t i = 0; i < view->figures.arc_count; i++) {
        uint32_t callee = view->figures.arcs[i].callee;
        table_measure(&table, &view->figures.names[callee], callee, strlen("  calls "));
    }
    for (size_t i = 0; i < functions.count; i++) {
        const struct totals *totals = &view->figures.names[functions.items[i]];
        table_measure(&table, totals, functions.items[i],
                      strlen(note_of(view, functions.items[i]).text));
    }

    table_print_header(&table, title, "Name");
    for (size_t i = 0; i < functions.count; i++) {
        const struct totals *totals = &view->figures.names[functions.items[i]];
        if (i)
            putchar('\n');
        print_side(&table, &callers, functions.items[i]);
        table.known = shown_certainties(view, functions.items[i], false);
        table_print_row(&table, totals, "", functions.items[i],
                        note_of(view, functions.items[i]).text);
        print_side(&table, &callees, functions.items[i]);
    }
    if (functions.hidden)
        putchar('\n');
    print_hidden(functions.hidden);
}

void print_graph(const struct view *view)
{
    static const enum column traced[] = { COLUMN_TOTAL, COLUMN_SELF, COLUMN_CALLS, COLUMN_END };
    static const enum column shares[] = { COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_SELF,
                                          COLUMN_END };
    if (view_prefers_samples(view)) {
        cleanup(sample_view_deinit) struct view sampled = sample_view_of(view);
        print_functions(&sampled, "Sampled callers and callees", shares);
    } else {
        cleanup(untimed_view_deinit) struct view marked = untimed_view_of(view);
        print_functions(&marked, "Callers and callees", traced);
    }
}
