// Inside the inspection: reads the listings of functions.
#pragma once

#include "timeline/inspection.h"
#include "timeline/source.h"

// Start with source_lines_init().
struct source_lines {
    struct catalog *texts; // keeps their strings
    VECTOR(const struct source_line *) lines;
    struct map by_identity;
};

void source_lines_init(struct source_lines *lines, struct catalog *texts);
void source_lines_deinit(struct source_lines *lines);

// Gives the function its instructions, which the caller frees. Damage fails the cursor instead.
void listing_read(struct cursor *listing, struct source_lines *lines,
                  struct inspected_function *function);
