// The counters of --instructions or --stalls, added up over launches for each instruction.
#pragma once

#include "base/map.h"
#include "inspection/counters.h"
#include "report/inspect/inspect.h"

// Of one instruction, or of a group, which has one of its members.
struct counts {
    struct instruction instruction;
    uint64_t values[STALL_REASON_COUNT]; // by instruction_counter or stall_reason
    uint64_t rank;                       // executions, or samples
    uint64_t sampled_here;               // before any was charged to another instruction
    // A group's, by rank.
    const struct counts *const *members;
    size_t member_count;
};

struct grouping {
    VECTOR(struct counts) groups; // by rank
    const struct counts **members;
};

struct counted_function {
    const struct inspected_function *function;
    uint64_t launch_count; // 0 for a device function
    struct counts total;
    VECTOR(struct counts) instructions; // those selected that have a count, by offset
    struct grouping lines, opcodes;
    struct map index_of_offset; // only for counters_at()
};

typedef VECTOR(struct counted_function) counted_functions;

// By rank. `adjust` may be NULL, and gets each function before its instructions are selected.
counted_functions *counters_read(const struct inspect_report *report, enum inspection_kind kind,
                                 void (*adjust)(struct counted_function *function));
void counters_destroy(void *functions);

// For `adjust`. It adds the instruction if need be, which moves the others.
struct counts *counters_at(struct counted_function *function, uint32_t offset);

// What differs between the two views. print_figures() returns the columns that it took.
struct counters_style {
    const char *title, *empty;
    void (*print_totals)(const struct inspect_report *report,
                         const struct counted_function *function);
    void (*print_header)(const struct counted_function *function, const char *subject);
    size_t (*print_figures)(const struct counted_function *function, const struct counts *counts);
    void (*add_figures)(json_t *row, const struct counts *counts);
};

// For each function: its summary, then its lines, each with its instructions.
void counters_print_text(const struct inspect_report *report, const counted_functions *functions,
                         const struct counters_style *style);
void counters_write_json(const struct inspect_report *report, const counted_functions *functions,
                         const struct counters_style *style, struct json_writer *writer);

// The width of a column of this function's ranks, under `heading`.
int counters_column_width(const struct counted_function *function, const char *heading);
