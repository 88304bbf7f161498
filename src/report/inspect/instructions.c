// --instructions: how often warps ran each instruction, and with how many lanes.
#include "base/text.h"
#include "report/inspect/counters.h"
#include "report/inspect/places.h"
#include "report/layout.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    USUAL_OPCODES = 10
};

static void *read_counts(const struct inspect_report *report)
{
    return counters_read(report, INSPECTION_INSTRUCTIONS, NULL);
}

static double per_execution(const struct counts *counts, enum instruction_counter counter)
{
    return counts->rank ? (double)counts->values[counter] / (double)counts->rank : 0;
}

static void print_header(const struct counted_function *function, const char *subject)
{
    printf("%*s   share  active  enabled  %s\n", counters_column_width(function, "executed"),
           "executed", subject);
}

static size_t print_figures(const struct counted_function *function, const struct counts *counts)
{
    return (size_t)printf(
        "%*s  %6s  %6.1f  %7.1f  ", counters_column_width(function, "executed"),
        format_count(counts->rank).text, format_percent(counts->rank, function->total.rank).text,
        per_execution(counts, COUNTER_ACTIVE_LANES), per_execution(counts, COUNTER_PREDICATE_TRUE));
}

static void print_totals(const struct inspect_report *report,
                         const struct counted_function *function)
{
    print_paragraph(report->options->width,
                    "Warps executed %s. On average %.1f of 32 lanes were active, and predicates "
                    "left %.1f enabled.",
                    format_counted(function->total.rank, "instruction").text,
                    per_execution(&function->total, COUNTER_ACTIVE_LANES),
                    per_execution(&function->total, COUNTER_PREDICATE_TRUE));
    if (!function->function->instruction_count)
        return;
    putchar('\n');
    print_header(function, "opcode");
    size_t count = function->opcodes.groups.count, shown = 0;
    for (; shown < count && shown < inspect_limit(report, USUAL_OPCODES); shown++) {
        const struct counts *opcode = &function->opcodes.groups.items[shown];
        char *text = text_for_terminal(opcode->instruction.opcode);
        print_figures(function, opcode);
        puts(text);
        free(text);
    }
    print_hidden(count - shown);
}

static void add_figures(json_t *row, const struct counts *counts)
{
    json_object_set_new(row, "executed", json_count(counts->values[COUNTER_EXECUTED]));
    json_object_set_new(row, "active_lanes", json_count(counts->values[COUNTER_ACTIVE_LANES]));
    json_object_set_new(row, "enabled_lanes", json_count(counts->values[COUNTER_PREDICATE_TRUE]));
}

static const struct counters_style style = {
    .title = "Instructions",
    .empty = "None that is selected was executed.",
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
    printf(CSV_INSTRUCTION_COLUMNS ",executed,active_lanes,enabled_lanes\r\n");
    for (size_t i = 0; i < functions->count && i < inspect_limit(report, NO_LIMIT); i++)
        vector_for_each (counts, &functions->items[i].instructions) {
            csv_put_instruction(functions->items[i].function, counts->instruction, ",");
            printf("%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\r\n", counts->values[COUNTER_EXECUTED],
                   counts->values[COUNTER_ACTIVE_LANES], counts->values[COUNTER_PREDICATE_TRUE]);
        }
}

const struct inspect_view instructions_view = {
    .mode = INSPECT_INSTRUCTIONS,
    .read = read_counts,
    .print_text = print_text,
    .write_json = write_json,
    .print_csv = print_csv,
    .destroy = counters_destroy,
};
