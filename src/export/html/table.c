#include "export/html/table.h"

void html_table_add(json_t *tables, const struct html_table *table, json_t *rows, size_t hidden,
                    uint64_t whole)
{
    if (!json_array_size(rows)) {
        json_decref(rows);
        return;
    }
    json_t *columns = json_array();
    for (size_t i = 0; table->columns[i].title; i++)
        json_array_append_new(columns, json_pack("{ss ss}", "title", table->columns[i].title,
                                                 "type", table->columns[i].type));
    json_array_append_new(tables,
                          json_pack("{ss ss so so so so}", "title", table->title, "remark",
                                    table->remark, "columns", columns, "rows", rows, "hidden",
                                    json_count(hidden), "whole", json_count(whole)));
}
