#include "report/table.h"
#include "report/text_samples.h"
#include "report/text_untimed.h"

enum {
    USUAL_ROWS = 20
};

static const struct {
    const char *title;
    enum column columns[COLUMN_COUNT];
} layouts[NAME_KIND_COUNT] = {
    [NAME_FUNCTION] = { "Functions",
                        { COLUMN_SELF, COLUMN_SELF_SHARE, COLUMN_TOTAL, COLUMN_CALLS } },
    [NAME_RANGE] = { "Ranges", { COLUMN_TOTAL, COLUMN_SELF, COLUMN_MEAN, COLUMN_CALLS } },
    [NAME_API_CALL] = { "API calls",
                        { COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_MEAN, COLUMN_CALLS } },
    [NAME_KERNEL] = { "Kernels", { COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_MEAN, COLUMN_CALLS } },
    [NAME_COPY] = { "Copies and memsets",
                    { COLUMN_TOTAL, COLUMN_SIZE, COLUMN_RATE, COLUMN_CALLS } },
    [NAME_MARK] = { "Marks", { COLUMN_CALLS } },
    [NAME_COUNTER] = { "Counters", { COLUMN_CALLS } },
};

static void print_section(const struct view *view, const struct section *section)
{
    cleanup(name_list_deinit) struct name_list names =
        view_names(view, section->kind, section->sort, USUAL_ROWS);
    if (!names.count)
        return;
    const struct totals *sum = &view->profile->kinds[section->kind];
    struct table table = { .view = view,
                           .columns = layouts[section->kind].columns,
                           .whole_ns = section->sort == SORT_SELF ? sum->self_ns : sum->total_ns };
    for (size_t i = 0; i < names.count; i++) {
        const struct totals *totals = &view->profile->names[names.items[i]];
        table_measure(&table, totals, names.items[i], strlen(format_unfinished(totals).text));
    }
    table_print_header(&table, layouts[section->kind].title, "Name");
    for (size_t i = 0; i < names.count; i++) {
        const struct totals *totals = &view->profile->names[names.items[i]];
        table_print_row(&table, totals, "", names.items[i], format_unfinished(totals).text);
    }
    print_hidden(names.hidden);
}

void print_flat(const struct view *view)
{
    const struct totals *kinds = view->profile->kinds;
    bool samples_lead =
        view->options->samples || (totals_are_empty(&kinds[NAME_FUNCTION]) &&
                                   !kinds[NAME_API_CALL].calls && !kinds[NAME_KERNEL].calls);
    if (samples_lead)
        print_sampled_flat(view, false);
    struct view timed = *view;
    autofree bool *matches = matches_by_timing(view, false);
    timed.matches = matches;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (sections[i].kind == NAME_FUNCTION && view->options->samples)
            continue;
        print_section(&timed, &sections[i]);
        if (sections[i].kind == NAME_FUNCTION)
            print_untimed_flat(view, USUAL_ROWS);
    }
    if (!samples_lead)
        print_sampled_flat(view, true);
    if (!view->options->waits)
        print_waits(view, false);
}
