// What the views of --instructions and --stalls print alike.
#include "report/inspect/counters.h"
#include "report/inspect/places.h"
#include "report/layout.h"

#include <stdio.h>

enum {
    USUAL_FUNCTIONS = 5,
    USUAL_LINES = 10,
    USUAL_INSTRUCTIONS_OF_A_LINE = 4,
    USUAL_INSTRUCTIONS = 20, // where there are no lines
};

static size_t within_limit(const struct inspect_report *report, size_t count, size_t usual_limit)
{
    size_t limit = inspect_limit(report, usual_limit);
    return count < limit ? count : limit;
}

int counters_column_width(const struct counted_function *function, const char *heading)
{
    size_t width = strlen(format_count(function->total.rank).text);
    return (int)(width > strlen(heading) ? width : strlen(heading));
}

static void print_line(const struct inspect_report *report, const struct counted_function *function,
                       const struct counters_style *style, const struct counts *line)
{
    bool has_lines = function->function->has_lines;
    size_t used = has_lines ? style->print_figures(function, line) : 0;
    if (has_lines && line->instruction.line->line)
        print_source_line(report, used, line->instruction);
    else if (has_lines)
        puts("(no line)");
    // Those whose samples all went to another come last.
    size_t count = line->member_count;
    while (count && !line->members[count - 1]->rank)
        count--;
    size_t shown =
        within_limit(report, count, has_lines ? USUAL_INSTRUCTIONS_OF_A_LINE : USUAL_INSTRUCTIONS);
    for (size_t i = 0; i < shown; i++) {
        used = style->print_figures(function, line->members[i]);
        used += (size_t)printf("%s", has_lines ? "  " : "");
        print_instruction(report, used, line->members[i]->instruction);
    }
    if (!has_lines)
        print_hidden(count - shown);
    else if (shown < count)
        printf("%*sand %s more\n", (int)used, "", format_count(count - shown).text);
}

static void print_function(const struct inspect_report *report,
                           const struct counted_function *function,
                           const struct counters_style *style)
{
    struct counted_text launches = { "called by kernels" };
    if (function->launch_count)
        launches = format_counted(function->launch_count, "launch");
    char *name = describe_function(report, function->function,
                                   strlen(style->title) + strlen(launches.text) + strlen(" of , "));
    char *title = xasprintf("%s of %s, %s", style->title, name, launches.text);
    print_title(title);
    free(title);
    free(name);
    if (!function->total.rank) {
        print_paragraph(report->options->width, "%s", style->empty);
        return;
    }
    style->print_totals(report, function);
    putchar('\n');
    style->print_header(function, function->function->has_lines ? "line, and its instructions"
                                                                : "instruction");
    size_t count = function->lines.groups.count;
    while (count && !function->lines.groups.items[count - 1].rank)
        count--;
    size_t shown = within_limit(report, count, USUAL_LINES);
    for (size_t i = 0; i < shown; i++)
        print_line(report, function, style, &function->lines.groups.items[i]);
    print_hidden(count - shown);
}

void counters_print_text(const struct inspect_report *report, const counted_functions *functions,
                         const struct counters_style *style)
{
    size_t shown = within_limit(report, functions->count, USUAL_FUNCTIONS);
    for (size_t i = 0; i < shown; i++)
        print_function(report, &functions->items[i], style);
    if (shown < functions->count) {
        putchar('\n');
        print_paragraph(report->options->width,
                        "%s left out. Choose with --name, or raise --limit.",
                        format_counted(functions->count - shown, "smaller function").text);
    }
}

static void write_figures(struct json_writer *writer, const struct counters_style *style,
                          json_t *row, const struct counts *counts)
{
    style->add_figures(row, counts);
    write_row(writer, row);
}

static void write_function(const struct counted_function *function,
                           const struct counters_style *style, struct json_writer *writer)
{
    json_t *total = json_object();
    style->add_figures(total, &function->total);
    write_member(writer, "function", json_text(function->function->name));
    write_member(writer, "launches", json_count(function->launch_count));
    write_member(writer, "total", total);
    begin_list(writer, "opcodes");
    vector_for_each (opcode, &function->opcodes.groups) {
        const char *text = opcode->instruction.opcode;
        write_figures(writer, style,
                      json_pack("{so}", "opcode", *text ? json_text(text) : json_null()), opcode);
    }
    end_list(writer);
    begin_list(writer, "lines");
    vector_for_each (line, &function->lines.groups)
        write_figures(writer, style, json_source_line(function->function, line->instruction.line),
                      line);
    end_list(writer);
    begin_list(writer, "instructions");
    vector_for_each (counts, &function->instructions)
        write_figures(writer, style, json_instruction(function->function, counts->instruction),
                      counts);
    end_list(writer);
}

void counters_write_json(const struct inspect_report *report, const counted_functions *functions,
                         const struct counters_style *style, struct json_writer *writer)
{
    begin_list(writer, "functions");
    for (size_t i = 0; i < within_limit(report, functions->count, NO_LIMIT); i++) {
        struct json_writer row = begin_row(writer);
        write_function(&functions->items[i], style, &row);
        end_object(&row);
    }
    end_list(writer);
}
