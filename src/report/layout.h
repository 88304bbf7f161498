// The pieces that text for people is made of. All print to standard output.
#pragma once

#include "base/units.h"
#include "report/view.h"

// "12.3%"
struct short_text format_percent(uint64_t part, uint64_t whole);

// "1 thread", "2,000 threads". The plural is the noun with an "s" or an "es".
struct counted_text {
    char text[64];
};
struct counted_text format_counted(uint64_t count, const char *noun);

// " [unfinished]", " [3 unfinished]" or "".
struct counted_text format_unfinished(const struct totals *totals);

// An empty line, and the title of what follows.
void print_title(const char *title);

// A label and a paragraph beside it. The arguments may hold names from the program.
__attribute__((format(printf, 3, 4))) void print_field(size_t width, const char *label,
                                                       const char *format, ...);

// The same with no label.
__attribute__((format(printf, 2, 3))) void print_paragraph(size_t width, const char *format, ...);

// Adds a phrase to *list, which starts as NULL, after a comma.
__attribute__((format(printf, 2, 3))) void append_phrase(char **list, const char *format, ...);

// Ends a line that has taken `used` columns with a name, a note and, for a function, its file and
// line. These start at `place_column` if the name leaves room, and get `reserved` columns or more.
void print_name(const struct view *view, size_t used, uint32_t name, const char *note,
                size_t place_column, size_t reserved);

// The same for a name that is not the catalog's.
void print_named(const struct view *view, size_t used, const struct name *name, const char *note,
                 size_t place_column, size_t reserved);

// The columns that print_name() needs for a file and line.
size_t measure_place(const struct name *name);

// Says that the limit left out some rows, if it did.
void print_hidden(size_t hidden);

// What was run, and how it ended.
void print_commands(size_t width, const struct timeline_catalog *catalog);

// The views of a text report.
void print_summary(const struct view *view);
void print_flat(const struct view *view);
void print_trees(const struct view *view);
void print_graph(const struct view *view);
void print_stacks(const struct view *view);
