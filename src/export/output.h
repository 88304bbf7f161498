// The files of one export. They are private to the user, and take their names only when all are
// complete: a failure or a fatal signal leaves what was there before. One at a time in a process.
#pragma once

#include "base/new_file.h"
#include "timeline/timeline.h"

struct output;

// "-" is standard output. That, a pipe or a device is written directly. No file may be one of the
// catalog's sources.
struct output *output_create(const char *path, const struct timeline_catalog *catalog);

// Removes whatever was not committed.
void output_destroy(struct output *output);

// Each ends the file before it. Part 7 of app.pftrace is app.007.pftrace.
struct error *output_start(struct output *output);
struct error *output_start_beside(struct output *output, const char *suffix); // after its path
struct error *output_start_part(struct output *output, size_t number, size_t part_count);

// For a library that writes the file itself, through its temporary name. Refuses a pipe or device.
struct error *output_start_seekable(struct output *output, const struct new_file **ret);

// For one of several series of parts: part 7 of the series rank03 is app.rank03.007.pftrace.
struct error *output_start_series_part(struct output *output, const char *series, size_t number,
                                       size_t part_count);

// Counts files that are named like this export's parts but are not among them. The caller frees the
// path of the first.
size_t output_find_stale_parts(const struct output *output, char **ret_first);

// A failure is kept for the next call that returns an error.
void output_write(struct output *output, const void *bytes, size_t size);
bool output_has_failed(const struct output *output);

struct error *output_commit(struct output *output);

struct output_totals {
    size_t file_count;
    uint64_t size_bytes;
    const char *first_path, *last_path;
};

// After output_commit() succeeds.
struct output_totals output_totals(const struct output *output);
