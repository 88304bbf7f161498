// One of the page's sortable tables, built a row at a time.
#pragma once

#include "export/html/content.h"

enum {
    MAX_TABLE_COLUMNS = 10
};

struct html_table {
    const char *title, *remark;
    struct {
        const char *title; // NULL after the last
        const char *type;  // see page/content.js
    } columns[MAX_TABLE_COLUMNS + 1];
};

// Takes over `rows`, which is a list of lists of cells, and leaves the table out if there are none.
// A column of type "share" is shown as a part of `whole`.
void html_table_add(json_t *tables, const struct html_table *table, json_t *rows, size_t hidden,
                    uint64_t whole);
