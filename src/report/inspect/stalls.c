// --stalls: what warps waited for when they were sampled.
#include "report/inspect/places.h"
#include "report/inspect/stall_causes.h"
#include "report/layout.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    USUAL_REASONS = 6,
    REASON_WIDTH = sizeof("math_pipe_throttle") - 1,
    FEW_SAMPLES = 400, // a share is then uncertain by up to 5 points
};

static void *read_samples(const struct inspect_report *report)
{
    return counters_read(report, INSPECTION_STALLS, charge_stalls_to_causes);
}

static enum stall_reason main_reason(const struct counts *counts)
{
    enum stall_reason most = 0;
    for (enum stall_reason reason = 0; reason < STALL_REASON_COUNT; reason++)
        if (counts->values[reason] > counts->values[most])
            most = reason;
    return most;
}

static size_t print_samples(const struct counted_function *function, uint64_t samples,
                            const char *reason)
{
    return (size_t)printf("%*s  %6s  %-*s  ", counters_column_width(function, "samples"),
                          format_count(samples).text,
                          format_percent(samples, function->total.rank).text, REASON_WIDTH, reason);
}

static void print_columns(const struct counted_function *function, const char *reason,
                          const char *subject)
{
    printf("%*s   share  %-*s  %s\n", counters_column_width(function, "samples"), "samples",
           REASON_WIDTH, reason, subject);
}

static void print_header(const struct counted_function *function, const char *subject)
{
    print_columns(function, "mostly", subject);
}

static size_t print_figures(const struct counted_function *function, const struct counts *counts)
{
    return print_samples(function, counts->rank, stall_reasons[main_reason(counts)].name);
}

static void print_totals(const struct inspect_report *report,
                         const struct counted_function *function)
{
    print_paragraph(report->options->width, "%s%s%s",
                    format_counted(function->total.rank, "sample").text,
                    function->total.rank < FEW_SAMPLES
                        ? ", which is few: inspect more launches, or give a shorter --stall-period."
                        : ".",
                    function->function->instruction_count
                        ? " A wait for a result or a barrier counts for the instruction that was "
                          "waited for."
                        : " With no SASS, a wait for a load counts for the instruction that uses "
                          "its result.");
    putchar('\n');
    print_columns(function, "reason", "the warp waited for");
    struct counts left = function->total;
    size_t count = 0, limit = inspect_limit(report, USUAL_REASONS);
    for (enum stall_reason reason; left.values[reason = main_reason(&left)];) {
        if (count++ < limit) {
            print_samples(function, left.values[reason], stall_reasons[reason].name);
            puts(stall_reasons[reason].meaning);
        }
        left.values[reason] = 0;
    }
    print_hidden(count > limit ? count - limit : 0);
}

static void add_figures(json_t *row, const struct counts *counts)
{
    json_t *reasons = json_object();
    for (enum stall_reason reason = 0; reason < STALL_REASON_COUNT; reason++)
        if (counts->values[reason])
            json_object_set_new(reasons, stall_reasons[reason].name,
                                json_count(counts->values[reason]));
    json_object_set_new(row, "samples", json_count(counts->rank));
    json_object_set_new(row, "sampled_here", json_count(counts->sampled_here));
    json_object_set_new(row, "reasons", reasons);
}

static const struct counters_style style = {
    .title = "Stalls",
    .empty = "No sample fell in it. Inspect more launches, or give a shorter --stall-period.",
    .print_totals = print_totals,
    .print_header = print_header,
    .print_figures = print_figures,
    .add_figures = add_figures,
};

static void print_text(const struct inspect_report *report, void *functions)
{
    counters_print_text(report, functions, &style);
}

static void write_json(const struct inspect_report *report, void *functions,
                       struct json_writer *writer)
{
    counters_write_json(report, functions, &style, writer);
}

static void print_csv(const struct inspect_report *report, void *state)
{
    const counted_functions *functions = state;
    printf(CSV_INSTRUCTION_COLUMNS ",samples,sampled_here");
    for (enum stall_reason reason = 0; reason < STALL_REASON_COUNT; reason++)
        printf(",%s", stall_reasons[reason].name);
    printf("\r\n");
    for (size_t i = 0; i < functions->count && i < inspect_limit(report, NO_LIMIT); i++)
        vector_for_each (counts, &functions->items[i].instructions) {
            csv_put_instruction(functions->items[i].function, counts->instruction, ",");
            printf("%" PRIu64 ",%" PRIu64, counts->rank, counts->sampled_here);
            for (enum stall_reason reason = 0; reason < STALL_REASON_COUNT; reason++)
                printf(",%" PRIu64, counts->values[reason]);
            printf("\r\n");
        }
}

const struct inspect_view stalls_view = {
    .mode = INSPECT_STALLS,
    .read = read_samples,
    .print_text = print_text,
    .write_json = write_json,
    .print_csv = print_csv,
    .destroy = counters_destroy,
};
