// Which samples, lines and waits to show and in what order, the same for every format.
#pragma once

#include "report/view.h"

// The same view with sampled figures in place of traced ones, so that view_names(), tree_rows_of()
// and the like serve both. Its `calls` are samples: those in the function itself for a name, and
// all for an arc or a path.
struct view sample_view_of(const struct view *view);
void sample_view_deinit(struct view *view);

struct totals totals_of_weight(const struct sample_weight *weight, uint64_t samples);

// For a path of such a view.
const struct sample_node *sample_node_of(const struct view *view, uint32_t path);

// By --samples, or for want of function calls.
bool view_prefers_samples(const struct view *view);
// The same, or for want of timed ones.
bool view_prefers_sampled_tree(const struct view *view);

// Positions in one of the sample profile's lists.
struct name_list view_sampled_arcs(const struct view *sampled);
struct name_list view_lines(const struct view *view, size_t usual_limit);

// The same in a list of waits.
struct name_list view_waits(const struct view *view, const struct wait_site *waits, size_t count,
                            size_t usual_limit);

// The threads whose `last` sample or wait --stacks shows, those that wait first.
struct name_list view_sampled_stacks(const struct view *view);

// How long the wait had lasted at the end, or how long before the end the sample was taken.
uint64_t kept_sample_age_ns(const struct view *view, const struct kept_sample *kept);

// "wait" or "last_sample".
const char *kept_sample_kind_key(const struct kept_sample *kept);

// The frame's function, with the file and line that it was at in place of its own. It is
// empty for the caller of a wait that has none.
struct name name_at_frame(const struct view *view, const struct sample_frame *frame);
