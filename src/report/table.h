// Rows of figures that each end in a name, in columns as wide as they need.
#pragma once

#include "report/layout.h"

enum column {
    COLUMN_END,
    COLUMN_SELF,
    COLUMN_TOTAL,
    COLUMN_SELF_SHARE,
    COLUMN_TOTAL_SHARE,
    COLUMN_CALLS,
    COLUMN_SAMPLES, // from `calls`
    COLUMN_MEAN,
    COLUMN_SIZE,
    COLUMN_RATE,
    COLUMN_COUNT
};

struct table {
    const struct view *view;
    const enum column *columns; // up to COLUMN_END
    uint64_t whole_ns;          // what shares are of
    struct certainties known;   // of the next row's figures

    uint64_t most_calls, longest_ns;
    size_t name_width, place_width;
};

// Call this for each row before printing any, with the width of its lead and its note.
void table_measure(struct table *table, const struct totals *totals, uint32_t name,
                   size_t extra_width);
void table_measure_named(struct table *table, const struct totals *totals, const struct name *entry,
                         size_t extra_width);

void table_print_header(const struct table *table, const char *title, const char *name_heading);

// Starts a row, and returns the columns that it took.
size_t table_print_figures(const struct table *table, const struct totals *totals);

// `lead` and `note` stand before and after the name, which may be TIMELINE_NONE.
void table_print_row(const struct table *table, const struct totals *totals, const char *lead,
                     uint32_t name, const char *note);
