// Untimed functions in a text report.
#pragma once

#include "report/layout.h"

// The same view, in which an untimed function has the times of its samples, and the arcs into it
// have none.
struct view untimed_view_of(const struct view *view);
void untimed_view_deinit(struct view *view);

// For a function's own row in such a view, or an arc into it.
struct certainties shown_certainties(const struct view *view, uint32_t name, bool is_arc);

// Adds " [counted]" or " [hooks off]" if that applies.
struct counted_text with_untimed_mark(const struct view *view, uint32_t name,
                                      struct counted_text note);

// A flag for each name that matches and is or is not untimed, for the caller to free.
bool *matches_by_timing(const struct view *view, bool are_untimed);

// A line of the summary, a flat table, and a remark under the tree. Each is only for a trail that
// has untimed functions.
void print_untimed_summary(const struct view *view);
void print_untimed_flat(const struct view *view, size_t usual_limit);
void print_untimed_tree_remark(const struct view *view);
