// The report on trails from `ticktrail inspect`: the kernels and launches, then a view for each
// mode.
#pragma once

#include "report/json_writer.h"
#include "report/view.h"
#include "timeline/inspection.h"

struct inspect_report {
    struct inspection *inspection;
    const struct view_options *options; // its width, limit, full_names and patterns
    struct analyses *analyses;
};

// Each is in the table in inspect.c, and is shown if the trail has its mode. Any function but
// read() may be NULL.
struct inspect_view {
    enum inspect_mode mode;
    // Analyses the records, with inspection_read(), and returns what the others are given.
    void *(*read)(const struct inspect_report *report);
    // Starts with print_title(). The frame has said if lines or SASS are missing.
    void (*print_text)(const struct inspect_report *report, void *state);
    // Writes the members, at least one, of the object that is named after the mode in `inspect`.
    void (*write_json)(const struct inspect_report *report, void *state,
                       struct json_writer *writer);
    // One table with its header. Lines end in "\r\n".
    void (*print_csv)(const struct inspect_report *report, void *state);
    void (*destroy)(void *state);
};

// Whether `report --name` leaves it in. Views skip the launches of the others.
bool inspect_shows(const struct inspect_report *report, const struct inspected_function *kernel);

// From --limit. Only text has a usual limit: give NO_LIMIT for JSON and CSV.
static inline size_t inspect_limit(const struct inspect_report *report, size_t usual_limit)
{
    return report->options->limit ? report->options->limit : usual_limit;
}

// The report is empty if report->inspection->modes is 0.
void inspect_report_init(struct inspect_report *report, struct timeline *timeline,
                         const struct view_options *options);
void inspect_report_deinit(struct inspect_report *report);

// Call it once, before any of the next three.
void inspect_report_analyse(struct inspect_report *report);
void inspect_print_text(const struct inspect_report *report);
void inspect_write_json(const struct inspect_report *report, struct json_writer *parent);
struct error *inspect_print_csv(const struct inspect_report *report);
