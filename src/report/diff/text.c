#include "report/diff/diff.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/short_names.h"

#include <math.h>
#include <stdio.h>

#define ROW_FORMAT "  %-7s %9s %9s %9s %7s %8s  "

static const char *const titles[NAME_KIND_COUNT] = {
    [NAME_FUNCTION] = "Functions, by self time",
    [NAME_RANGE] = "Ranges",
    [NAME_API_CALL] = "API calls",
    [NAME_KERNEL] = "Kernels",
    [NAME_COPY] = "Copies and memsets",
};

static struct short_text format_change(double fraction, const char *mark)
{
    struct short_text out = { "" };
    if (isfinite(fraction) && fraction >= 10)
        snprintf(out.text, sizeof(out.text), "%.0fx%s", fraction + 1, mark);
    else if (isfinite(fraction))
        snprintf(out.text, sizeof(out.text), "%+.1f%%%s", 100 * fraction, mark);
    return out;
}

static struct short_text format_noise(double fraction)
{
    struct short_text out = { "" };
    if (fraction >= 10)
        snprintf(out.text, sizeof(out.text), ">999%%");
    else if (isfinite(fraction))
        snprintf(out.text, sizeof(out.text), "%.1f%%", 100 * fraction);
    return out;
}

static struct short_text format_side(const struct diff_row *row, enum side side)
{
    return row->verdict == (side == SIDE_OLD ? VERDICT_NEW : VERDICT_GONE)
               ? (struct short_text){ "" }
               : format_duration((uint64_t)round(row->ns[side]));
}

static void print_row(const struct diff *diff, const struct diff_row *row, size_t width)
{
    struct change change = row->goes_by_pace ? row->paced : row->plain;
    bool has_calls = row->calls[SIDE_OLD] > 0 && row->calls[SIDE_NEW] > 0 &&
                     !(diff->is_sampled && row->kind == NAME_FUNCTION);
    double calls = has_calls ? row->calls[SIDE_NEW] / row->calls[SIDE_OLD] - 1 : NAN;
    int used = printf(ROW_FORMAT, verdict_key(row->verdict), format_side(row, SIDE_OLD).text,
                      format_side(row, SIDE_NEW).text,
                      format_change(change.size, row->goes_by_pace ? "*" : " ").text,
                      format_noise(change.noise).text,
                      has_calls && fabs(calls) < 0.0005 ? "same" : format_change(calls, "").text);
    size_t room = width > (size_t)used + 20 ? width - (size_t)used : 20;
    autofree char *name = row->kind == NAME_FUNCTION || row->kind == NAME_KERNEL
                              ? shorten_symbol(row->name, room)
                              : shorten_text(row->name, room);
    puts(name);
}

static void print_summary_of(const struct diff *diff, size_t width)
{
    for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
        const struct diff_run *first = diff->runs.items;
        while (first->side != side)
            first++;
        size_t count = diff->run_counts[side];
        print_field(width, side == SIDE_OLD ? "Old" : "New", "%s%s, %s%s", first->path,
                    count > 1 ? "..." : "", format_side(&diff->whole, side).text,
                    count > 1 ? " on average" : "");
    }
    const struct diff_row *whole = &diff->whole;
    bool has_noise = !isnan(whole->plain.noise);
    print_field(width, "Whole run", "%s: %s%s%s", verdict_key(whole->verdict),
                format_change(whole->plain.size, "").text, has_noise ? ", against noise of " : "",
                format_noise(whole->plain.noise).text);
    if (has_noise)
        print_field(width, "Noise", "from %zu old and %zu new runs", diff->run_counts[SIDE_OLD],
                    diff->run_counts[SIDE_NEW]);
    else
        print_field(width, "Noise",
                    "unknown with one run a side. Record five of each, in turns, and put --vs "
                    "between the old and the new");
}

void diff_print_text(const struct diff *diff)
{
    size_t width = output_width(), same_count = 0;
    print_summary_of(diff, width);
    enum name_kind kind = NAME_LABEL;
    bool has_paced = false, has_one_sided = false;
    vector_for_each (row, &diff->rows) {
        same_count += row->verdict == VERDICT_SAME;
        if (row->verdict == VERDICT_SAME && !diff->request.shows_all)
            continue;
        if (row->kind != kind) {
            print_title(diff->is_sampled && row->kind == NAME_FUNCTION
                            ? "Functions, by self time in samples"
                            : titles[row->kind]);
            printf(ROW_FORMAT "Name\n", "", "Old", "New", "Change ", "Noise", "Calls");
        }
        kind = row->kind;
        has_paced |= row->goes_by_pace;
        has_one_sided |=
            kind == NAME_FUNCTION && (row->verdict == VERDICT_NEW || row->verdict == VERDICT_GONE);
        print_row(diff, row, width);
    }
    putchar('\n');
    if (has_paced)
        print_paragraph(width, "* Against the other functions of the same runs, which takes out "
                               "the machine's changes of speed.");
    if (has_one_sided)
        print_paragraph(width, "The time of a function that is new or gone also counts as its "
                               "callers' own.");
    print_paragraph(width, "Of %s with a share of %g%% or more, %s stayed within noise or %g%%.%s",
                    format_counted(diff->rows.count, "name").text, 100 * diff->request.least_share,
                    format_count(same_count).text, 100 * diff->request.least_change,
                    same_count && !diff->request.shows_all ? " --all lists them." : "");
}
