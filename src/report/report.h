// The formats of `report` and `info`, which print to standard output.
#pragma once

#include "report/view.h"

// The summary, then each view that the options ask for.
void report_text(const struct view *view);
void report_json(const struct view *view);

// One table: of the tree, the graph, the stacks or else the flat profiles.
void report_csv(const struct view *view);

// One cell of such a table, and what follows it.
void csv_put_text(const char *raw, const char *after);

// Why a profile has no events and what to do about it, for the caller to free. NULL if it has any.
char *explain_emptiness(const struct profile *profile);

struct info {
    const struct timeline_catalog *catalog;
    const struct inspection *inspection;
    uint64_t events;
    bool is_complete;
};

// Long lists are cut unless `all` is set.
void info_text(const struct info *info, size_t width, bool all);
void info_json(const struct info *info);

// The width of the terminal, or a roomy one for a pipe.
size_t output_width(void);
