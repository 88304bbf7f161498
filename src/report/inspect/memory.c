// --memory: what each source line took from global and shared memory, against what it needed.
#include "inspection/memory.h"
#include "report/inspect/places.h"
#include "report/layout.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_FUNCTIONS = 10,
    USUAL_LINES = 10,
};

// The accesses of one kind on a source line, or by one instruction if it has no line.
struct row {
    const struct inspected_function *function;
    struct instruction instruction; // the first
    unsigned flags;
    uint64_t requests, needed, taken;
    const struct row *next; // of its function, once they are sorted
};

struct rows {
    const struct inspect_report *report;
    VECTOR(struct row) list;  // worst first
    const struct row **worst; // by function
    struct map positions;
};

static struct row *find_row(struct rows *rows, const struct inspected_function *function,
                            const struct memory_counts *counts)
{
    struct instruction instruction = inspection_instruction(function, counts->offset);
    const struct source_line *line = instruction.line;
    uint64_t identity[] = { function->index, line->index, line->line ? 0 : counts->offset,
                            counts->flags };
    struct map_entry *entry =
        map_insert(&rows->positions, map_key_of(identity, sizeof(identity), 0));
    if (!entry->value) {
        *vector_push(&rows->list) = (struct row){ .function = function,
                                                  .instruction = instruction,
                                                  .flags = (unsigned)counts->flags };
        entry->value = rows->list.count;
    }
    struct row *row = &rows->list.items[entry->value - 1];
    if (instruction.offset < row->instruction.offset)
        row->instruction = instruction;
    return row;
}

static void add_record(void *context, struct inspection_record *record)
{
    struct rows *rows = context;
    if (record->kind != INSPECTION_MEMORY)
        return;
    if (!record->launch)
        cursor_fail(&record->payload);
    while (cursor_left(&record->payload) && inspect_shows(rows->report, record->launch->kernel)) {
        struct memory_counts counts;
        struct cursor part = get_part(&record->payload, sizeof(counts));
        if (part.failed)
            return;
        memcpy(&counts, part.at, sizeof(counts));
        const struct inspected_function *function =
            inspection_function(rows->report->inspection, record->process, counts.function);
        if (!function || counts.flags >= MEMORY_FLAG_LIMIT) {
            cursor_fail(&record->payload);
            return;
        }
        struct row *row = find_row(rows, function, &counts);
        row->requests += counts.requests;
        row->needed += counts.needed;
        row->taken += counts.taken;
    }
}

static uint64_t excess(const struct row *row)
{
    return row->taken - MIN(row->needed, row->taken);
}

static int worst_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    uint64_t keys[][2] = { { excess(b), excess(a) },
                           { b->taken, a->taken },
                           { a->function->index, b->function->index },
                           { a->instruction.offset, b->instruction.offset },
                           { a->flags, b->flags } };
    size_t i = 0;
    while (i + 1 < COUNT_OF(keys) && keys[i][0] == keys[i][1])
        i++;
    return COMPARE(keys[i][0], keys[i][1]);
}

static void *read_rows(const struct inspect_report *report)
{
    struct rows *rows = xcalloc(1, sizeof(*rows));
    rows->report = report;
    inspection_read(report->inspection, add_record, rows);
    map_deinit(&rows->positions);
    vector_sort(&rows->list, worst_first);
    rows->worst = xcalloc(report->inspection->function_count + 1, sizeof(const struct row *));
    for (size_t i = rows->list.count; i--;) {
        struct row *row = &rows->list.items[i];
        row->next = rows->worst[row->function->index];
        rows->worst[row->function->index] = row;
    }
    return rows;
}

static void destroy(void *state)
{
    struct rows *rows = state;
    vector_deinit(&rows->list);
    free(rows->worst);
    free(rows);
}

static const char *space_name(const struct row *row)
{
    return row->flags & MEMORY_IS_SHARED ? "shared" : "global";
}

static const char *access_name(const struct row *row)
{
    return !(row->flags & MEMORY_WRITES) ? "load" : row->flags & MEMORY_READS ? "atomic" : "store";
}

// A function's rows of one space.
static void print_table(const struct inspect_report *report, const struct row *worst,
                        unsigned space)
{
    size_t count = 0, limit = inspect_limit(report, USUAL_LINES);
    int width = sizeof("wavefronts") - 1;
    for (const struct row *row = worst; row; row = row->next)
        width = MAX(width, (int)strlen(format_count(row->taken).text));
    for (const struct row *row = worst; row; row = row->next) {
        if ((row->flags & MEMORY_IS_SHARED) != space || count++ >= limit)
            continue;
        if (count == 1)
            printf("  %-6s  %*s  %*s  %*s  %6s\n", space ? "Shared" : "Global", width, "requests",
                   width, space ? "conflicts" : "used", width, space ? "wavefronts" : "fetched",
                   "useful");
        int used = printf("  %-6s  %*s  %*s  %*s  %6s  ", access_name(row), width,
                          format_count(row->requests).text, width,
                          format_count(space ? excess(row) : row->needed).text, width,
                          format_count(row->taken).text,
                          format_percent(row->taken - excess(row), row->taken).text);
        print_source_line(report, (size_t)used, row->instruction);
    }
    print_hidden(count > limit ? count - limit : 0);
}

static void print_text(const struct inspect_report *report, void *state)
{
    const struct rows *rows = state;
    print_title("Memory, worst first");
    print_paragraph(report->options->width,
                    rows->list.count ? "Global memory is counted in sectors of 32 bytes. In shared "
                                       "memory, each bank conflict costs one more wavefront."
                                     : "No selected instruction accessed global or shared memory.");
    size_t count = 0, limit = inspect_limit(report, USUAL_FUNCTIONS);
    vector_for_each (row, &rows->list) {
        if (row != rows->worst[row->function->index] || count++ >= limit)
            continue;
        autofree char *name = describe_function(report, row->function, 0);
        printf("\n%s\n", name);
        unsigned worse_space = row->flags & MEMORY_IS_SHARED;
        print_table(report, row, worse_space);
        print_table(report, row, worse_space ^ MEMORY_IS_SHARED);
    }
    print_hidden(count > limit ? count - limit : 0);
}

static void write_json(const struct inspect_report *report, void *state, struct json_writer *writer)
{
    const struct rows *rows = state;
    begin_list(writer, "lines");
    for (size_t i = 0; i < MIN(rows->list.count, inspect_limit(report, NO_LIMIT)); i++) {
        const struct row *row = &rows->list.items[i];
        bool is_shared = row->flags & MEMORY_IS_SHARED;
        json_t *object = json_instruction(row->function, row->instruction);
        json_object_set_new(object, "space", json_string(space_name(row)));
        json_object_set_new(object, "access", json_string(access_name(row)));
        json_object_set_new(object, "requests", json_count(row->requests));
        json_object_set_new(object, is_shared ? "bank_conflicts" : "sectors_used",
                            json_count(is_shared ? excess(row) : row->needed));
        json_object_set_new(object, is_shared ? "wavefronts" : "sectors_fetched",
                            json_count(row->taken));
        write_row(writer, object);
    }
    end_list(writer);
}

static void print_csv(const struct inspect_report *report, void *state)
{
    const struct rows *rows = state;
    fputs(CSV_INSTRUCTION_COLUMNS
          ",space,access,requests,sectors_used,sectors_fetched,bank_conflicts,wavefronts\r\n",
          stdout);
    for (size_t i = 0; i < MIN(rows->list.count, inspect_limit(report, NO_LIMIT)); i++) {
        const struct row *row = &rows->list.items[i];
        csv_put_instruction(row->function, row->instruction, ",");
        printf("%s,%s,%" PRIu64 ",", space_name(row), access_name(row), row->requests);
        if (row->flags & MEMORY_IS_SHARED)
            printf(",,%" PRIu64 ",%" PRIu64 "\r\n", excess(row), row->taken);
        else
            printf("%" PRIu64 ",%" PRIu64 ",,\r\n", row->needed, row->taken);
    }
}

const struct inspect_view memory_view = {
    .mode = INSPECT_MEMORY,
    .read = read_rows,
    .print_text = print_text,
    .write_json = write_json,
    .print_csv = print_csv,
    .destroy = destroy,
};
