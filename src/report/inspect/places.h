// How every view names a kernel, a launch, a source line and an instruction. The caller frees each
// text, which is safe for a terminal.
#pragma once

#include "report/inspect/inspect.h"
#include "report/layout.h"

// Shortened to fit beside `used` columns, unless the user wants full names.
char *describe_function(const struct inspect_report *report,
                        const struct inspected_function *function, size_t used);

// "launch 3", or "launch 3 of pid 812" if several processes have launches.
struct counted_text format_launch(const struct inspect_report *report,
                                  const struct inspected_launch *launch);

// "transpose, launch 3"
char *describe_launch(const struct inspect_report *report, const struct inspected_launch *launch);

// "tile.cuh:12, inlined at main.cu:40", or "+0x01a0" if it has no line.
char *describe_place(struct instruction instruction);

// Each ends a line of which `used` columns are taken, and cuts what would not fit.
// "main.cu:40  out[i] = a[i] + b[i];" or, with no line, as the next.
void print_source_line(const struct inspect_report *report, size_t used,
                       struct instruction instruction);
// "+0x01a0  LDG.E R2, desc[UR4][R2.64]"
void print_instruction(const struct inspect_report *report, size_t used,
                       struct instruction instruction);

// A line for each frame, innermost first.
void print_host_stack(const struct inspect_report *report, const struct inspected_launch *launch,
                      int indent);

// Each returns a new object, to which a view adds its figures. What is unknown is null.
// function, file, line, source, inlined_at (a list of file and line)
json_t *json_source_line(const struct inspected_function *function, const struct source_line *line);
// Those, and offset, opcode and sass.
json_t *json_instruction(const struct inspected_function *function, struct instruction instruction);

// A list of name, module, file and line, innermost first.
json_t *json_host_stack(const struct timeline_catalog *catalog,
                        const struct inspected_launch *launch);

// Each prints the cells under its columns, and then `after`.
#define CSV_LINE_COLUMNS "function,file,line"
#define CSV_INSTRUCTION_COLUMNS CSV_LINE_COLUMNS ",offset,opcode,sass"
void csv_put_source_line(const struct inspected_function *function, const struct source_line *line,
                         const char *after);
void csv_put_instruction(const struct inspected_function *function, struct instruction instruction,
                         const char *after);
