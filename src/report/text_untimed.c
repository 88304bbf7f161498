#include "report/text_untimed.h"

#include "report/table.h"

#include <stdio.h>

static bool is_untimed(const struct view *view, uint32_t name)
{
    return !view->figures.are_sampled && timeline_timing(view->catalog, name) != TIMING_WHOLE;
}

struct view untimed_view_of(const struct view *view)
{
    struct view copy = *view;
    struct figures *figures = &copy.figures;
    figures->names = xcalloc(view->catalog->name_count, sizeof(*figures->names));
    for (uint32_t i = 0; i < view->catalog->name_count; i++) {
        figures->names[i] = view->figures.names[i];
        if (is_untimed(view, i) && !totals_are_empty(&figures->names[i])) {
            figures->names[i].self_ns = view->profile->samples.names[i].weight.self_ns;
            figures->names[i].total_ns = view->profile->samples.names[i].weight.total_ns;
        }
    }
    figures->arcs = xcalloc(figures->arc_count, sizeof(*figures->arcs));
    for (size_t i = 0; i < figures->arc_count; i++) {
        figures->arcs[i] = view->figures.arcs[i];
        if (is_untimed(view, figures->arcs[i].callee))
            figures->arcs[i].totals.self_ns = figures->arcs[i].totals.total_ns = 0;
    }
    return copy;
}

void untimed_view_deinit(struct view *view)
{
    free(view->figures.names);
    free(view->figures.arcs);
}

struct certainties shown_certainties(const struct view *view, uint32_t name, bool is_arc)
{
    if (!is_untimed(view, name))
        return (struct certainties){ FIGURE_EXACT, FIGURE_EXACT };
    struct certainties known = certainties_of(view->profile, name, false);
    known.times = !is_arc && view->figures.names[name].total_ns ? FIGURE_ESTIMATE : FIGURE_UNKNOWN;
    return known;
}

struct counted_text with_untimed_mark(const struct view *view, uint32_t name,
                                      struct counted_text note)
{
    size_t size = strlen(note.text);
    if (is_untimed(view, name))
        snprintf(note.text + size, sizeof(note.text) - size, "%s",
                 timeline_timing_mark(view->catalog, name));
    return note;
}

bool *matches_by_timing(const struct view *view, bool are_untimed)
{
    bool *matches = xcalloc(view->catalog->name_count, sizeof(*matches));
    for (uint32_t i = 0; i < view->catalog->name_count; i++)
        matches[i] = view->matches[i] && is_untimed(view, i) == are_untimed;
    return matches;
}

void print_untimed_summary(const struct view *view)
{
    uint64_t counts[TIMING_KIND_COUNT] = { 0 };
    for (uint32_t i = 0; i < view->catalog->timing_count; i++)
        counts[timeline_timing(view->catalog, i)]++;
    autofree char *list = NULL;
    if (counts[TIMING_NONE])
        append_phrase(&list, "%s built with -pg",
                      format_counted(counts[TIMING_NONE], "function").text);
    if (counts[TIMING_COUNTED])
        append_phrase(&list, "%s counted by --hot count",
                      format_counted(counts[TIMING_COUNTED], "function").text);
    if (counts[TIMING_OFF])
        append_phrase(&list, "%s left out by --hot off, so the calls above are too few",
                      format_counted(counts[TIMING_OFF], "function").text);
    if (!list)
        return;
    print_field(
        view->options->width, "Untimed", "%s.%s%s ~ marks an estimate, and > a lower bound", list,
        view->profile->kinds[NAME_FUNCTION].total_ns ? " A timed caller's self time includes them."
                                                     : "",
        view->profile->counted.is_estimate
            ? " Counts are kept for each 0.1 s, which this window cuts."
            : "");
}

// Without samples, every time is 0.
static int most_calls_first(const void *left, const void *right, void *context)
{
    const struct view *view = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct totals *totals = view->figures.names;
    bool have_times = totals[a].self_ns || totals[b].self_ns;
    return view_compare(view, have_times ? SORT_SELF : SORT_CALLS, a, &totals[a], b, &totals[b]);
}

void print_untimed_flat(const struct view *view, size_t usual_limit)
{
    static const enum column columns[] = { COLUMN_SELF, COLUMN_SELF_SHARE, COLUMN_TOTAL,
                                           COLUMN_CALLS, COLUMN_END };
    if (!view->catalog->timing_count)
        return;
    cleanup(untimed_view_deinit) struct view untimed = untimed_view_of(view);
    autofree bool *matches = matches_by_timing(view, true);
    untimed.matches = matches;
    struct view_options unlimited = *view->options;
    unlimited.limit = NO_LIMIT;
    untimed.options = &unlimited;
    cleanup(name_list_deinit) struct name_list names =
        view_names(&untimed, NAME_FUNCTION, SORT_SELF, NO_LIMIT);
    if (!names.count)
        return;
    qsort_r(names.items, names.count, sizeof(*names.items), most_calls_first, &untimed);
    name_list_cut(&names, view_limit(view, usual_limit));

    const struct totals *totals = untimed.figures.names;
    const struct counted_text no_note = { "" };
    struct table table = { .view = view,
                           .columns = columns,
                           .whole_ns = view->profile->samples.running_ns };
    for (uint32_t *name = names.items; name < names.items + names.count; name++)
        table_measure(&table, &totals[*name], *name,
                      strlen(with_untimed_mark(view, *name, no_note).text));
    table_print_header(&table,
                       table.whole_ns ? "Untimed functions, with CPU time from samples"
                                      : "Untimed functions",
                       "Name");
    for (uint32_t *name = names.items; name < names.items + names.count; name++) {
        table.known = shown_certainties(&untimed, *name, false);
        table_print_row(&table, &totals[*name], "", *name,
                        with_untimed_mark(view, *name, no_note).text);
    }
    print_hidden(names.hidden);
}

void print_untimed_tree_remark(const struct view *view)
{
    if (!view->catalog->timing_count)
        return;
    putchar('\n');
    print_paragraph(view->options->width,
                    "An untimed function is in the tree only for the calls that were timed, and "
                    "where it called a timed one. --graph has every counted call, and --tree "
                    "--samples has whole paths.");
}
