// The parts of a text report that come from samples, waits and thread times.
#pragma once

#include "report/layout.h"
#include "report/sample_view.h"

// The summary's lines.
void print_sampling(const struct view *view);

// A short one is for a report in which something else leads.
void print_sampled_flat(const struct view *view, bool is_short);
void print_lines(const struct view *view);
void print_waits(const struct view *view, bool with_stacks);

// " [inlined]", " [partly inlined]" or "".
const char *inlining_note(const struct view *view, uint32_t name);

// Innermost first, with repeats folded.
void print_open_frames(const struct view *view, const struct open_stack *stack);
void print_kept_frames(const struct view *view, const struct kept_sample *kept);

// ", on 0x7f12", ", on descriptor 3" or "".
struct counted_text format_wait_object(const struct kept_sample *wait);
