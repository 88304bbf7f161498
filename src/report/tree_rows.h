// A tree's nodes in the order they are shown: each parent before its children.
#pragma once

#include "report/view.h"

struct tree_row {
    uint32_t path;
    uint32_t parent; // a row, or TIMELINE_NONE
    uint32_t depth;  // among the rows, from 0
    uint32_t levels; // the nodes that it stands for: more than 1 if it is folded
    uint32_t last_path;
};

struct tree_rows {
    VECTOR(struct tree_row) rows;
    size_t hidden; // by the limit, which keeps the rows with the most time
};

// The tree under PATH_CALLS or PATH_RANGES. Name patterns keep the paths to a match and all that
// is under it. Folding makes one row of a chain in which a function calls only itself.
struct tree_rows tree_rows_of(const struct view *view, uint32_t root, size_t usual_limit,
                              bool fold);
void tree_rows_deinit(struct tree_rows *tree);

struct totals tree_row_totals(const struct view *view, const struct tree_row *row);
