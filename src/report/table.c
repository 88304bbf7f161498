#include "report/table.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    // With --full-names, a longer name pushes only its own file and line to the right.
    MAX_ALIGNED_WIDTH = 60
};

static const struct {
    const char *heading;
    size_t width;
} columns[COLUMN_COUNT] = {
    [COLUMN_SELF] = { "Self", 7 },       [COLUMN_TOTAL] = { "Total", 7 },
    [COLUMN_SELF_SHARE] = { "%", 6 },    [COLUMN_TOTAL_SHARE] = { "%", 6 },
    [COLUMN_CALLS] = { "Calls", 5 },     [COLUMN_MEAN] = { "Mean", 7 },
    [COLUMN_SIZE] = { "Bytes", 8 },      [COLUMN_RATE] = { "Per second", 10 },
    [COLUMN_SAMPLES] = { "Samples", 7 },
};

static struct short_text format_cell(const struct table *table, enum column column,
                                     const struct totals *totals)
{
    static const struct short_text none = { "-" };
    double rate =
        totals->total_ns ? (double)totals->size_bytes * 1e9 / (double)totals->total_ns : 0;
    switch (column) {
    case COLUMN_SELF:
        return format_duration(totals->self_ns);
    case COLUMN_TOTAL:
        // The time of a recursive call is in the total of the outermost one.
        return totals->total_ns || !totals->self_ns ? format_duration(totals->total_ns) : none;
    case COLUMN_SELF_SHARE:
        return format_percent(totals->self_ns, table->whole_ns);
    case COLUMN_TOTAL_SHARE:
        return format_percent(totals->total_ns, table->whole_ns);
    case COLUMN_MEAN:
        return totals->calls ? format_duration(totals->total_ns / totals->calls) : none;
    case COLUMN_SIZE:
        return format_size(totals->size_bytes);
    case COLUMN_RATE:
        return rate > 0 && rate < 0x1p60 ? format_size((uint64_t)rate) : none;
    default:
        return format_count(totals->calls);
    }
}

static struct short_text format_marked_cell(const struct table *table, enum column column,
                                            const struct totals *totals)
{
    enum certainty certainty = column == COLUMN_CALLS ? table->known.calls : table->known.times;
    struct short_text cell = format_cell(table, column, totals);
    if (certainty == FIGURE_EXACT || *cell.text == '-')
        return cell;
    struct short_text marked = { "-" };
    if (certainty != FIGURE_UNKNOWN)
        snprintf(marked.text, sizeof(marked.text), "%c%.30s",
                 certainty == FIGURE_ESTIMATE ? '~' : '>', cell.text);
    return marked;
}

static size_t print_cell(const struct table *table, enum column column, const char *text)
{
    size_t width = columns[column].width;
    if (column == COLUMN_CALLS || column == COLUMN_SAMPLES)
        width = MAX(width, strlen(format_count(table->most_calls).text));
    else if (column == COLUMN_SELF || column == COLUMN_TOTAL)
        width = MAX(width, strlen(format_duration(table->longest_ns).text));
    width += table->view->catalog->timing_count != 0; // for a mark
    printf("%*s  ", (int)width, text);
    return MAX(width, strlen(text)) + 2;
}

void table_measure(struct table *table, const struct totals *totals, uint32_t name,
                   size_t extra_width)
{
    table_measure_named(table, totals, &table->view->catalog->names[name], extra_width);
}

void table_measure_named(struct table *table, const struct totals *totals, const struct name *entry,
                         size_t extra_width)
{
    table->most_calls = MAX(table->most_calls, totals->calls);
    table->longest_ns = MAX(table->longest_ns, totals->total_ns);
    const struct view_options *options = table->view->options;
    size_t most = options->full_names ? MAX_ALIGNED_WIDTH : options->width;
    table->name_width = MAX(table->name_width, MIN(strnlen(entry->text, most) + extra_width, most));
    table->place_width = MAX(table->place_width, measure_place(entry));
}

void table_print_header(const struct table *table, const char *title, const char *name_heading)
{
    print_title(title);
    for (const enum column *column = table->columns; *column; column++)
        print_cell(table, *column, columns[*column].heading);
    puts(name_heading);
}

size_t table_print_figures(const struct table *table, const struct totals *totals)
{
    size_t used = 0;
    for (const enum column *column = table->columns; *column; column++)
        used += print_cell(table, *column, format_marked_cell(table, *column, totals).text);
    return used;
}

void table_print_row(const struct table *table, const struct totals *totals, const char *lead,
                     uint32_t name, const char *note)
{
    size_t used = table_print_figures(table, totals);
    fputs(lead, stdout);
    if (name == TIMELINE_NONE)
        puts(note);
    else
        print_name(table->view, used + strlen(lead), name, note, used + table->name_width,
                   table->place_width);
}
