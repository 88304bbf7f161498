#include "report/inspect/inspect.h"

#include "report/facts.h"
#include "report/inspect/hang.h"
#include "report/inspect/launches.h"
#include "report/inspect/races.h"
#include "report/inspect/shake.h"
#include "report/layout.h"

enum {
    USUAL_NOTICES = 10
};

extern const struct inspect_view memory_view, instructions_view, stalls_view, trace_view;

// In the order of the report.
static const struct inspect_view *const views[] = {
    &memory_view, &instructions_view, &stalls_view, &trace_view,
    &races_view,  &hang_view,         &shake_view,
};

// The analyses come before any output, which tells of the damage that they find.
struct analyses {
    void *states[COUNT_OF(views)];
};

static bool is_shown(const struct inspect_report *report, const struct inspect_view *view)
{
    unsigned chosen = report->options->inspect_modes;
    return view && (view->mode & report->inspection->modes) && (!chosen || (view->mode & chosen));
}

void inspect_report_init(struct inspect_report *report, struct timeline *timeline,
                         const struct view_options *options)
{
    *report =
        (struct inspect_report){ .inspection = inspection_open(timeline), .options = options };
}

void inspect_report_analyse(struct inspect_report *report)
{
    report->analyses = xcalloc(1, sizeof(*report->analyses));
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (is_shown(report, views[i]))
            report->analyses->states[i] = views[i]->read(report);
}

void inspect_report_deinit(struct inspect_report *report)
{
    for (size_t i = 0; report->analyses && i < COUNT_OF(views); i++)
        if (is_shown(report, views[i]) && views[i]->destroy)
            views[i]->destroy(report->analyses->states[i]);
    free(report->analyses);
    inspection_close(report->inspection);
}

bool inspect_shows(const struct inspect_report *report, const struct inspected_function *kernel)
{
    return !report->options->patterns.count ||
           view_name_matches(report->options,
                             &(struct name){ .kind = NAME_KERNEL, .text = kernel->name }) ||
           view_name_matches(report->options, &(struct name){ .text = kernel->mangled_name });
}

static bool shows_any_launch(const struct inspect_report *report)
{
    for (size_t i = 0; i < report->inspection->function_count; i++) {
        const struct inspected_function *function = report->inspection->functions[i];
        if (function->launch_count && inspect_shows(report, function))
            return true;
    }
    return false;
}

void inspect_print_text(const struct inspect_report *report)
{
    const struct timeline_catalog *catalog = report->inspection->catalog;
    size_t width = report->options->width;
    print_commands(width, catalog);
    print_inspected(width, report->inspection);
    print_missing_lines(report);
    print_losses(width, catalog);
    print_notices(width, catalog, USUAL_NOTICES);
    bool has_launches = shows_any_launch(report);
    if (!has_launches && report->inspection->launch_count)
        print_field(width, "Filter",
                    "no inspected kernel matches --name. A pattern must cover the "
                    "whole name, as '*gemm*' does");
    print_launches(report);
    for (size_t i = 0; i < COUNT_OF(views) && has_launches; i++)
        if (is_shown(report, views[i]) && views[i]->print_text)
            views[i]->print_text(report, report->analyses->states[i]);
}

void inspect_write_json(const struct inspect_report *report, struct json_writer *parent)
{
    struct json_writer writer = begin_object(parent, "inspect");
    write_inspected(report->inspection, &writer);
    write_launches(report, &writer);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (!is_shown(report, views[i]) || !views[i]->write_json)
            continue;
        struct json_writer member = begin_object(&writer, inspect_mode_name(views[i]->mode));
        views[i]->write_json(report, report->analyses->states[i], &member);
        end_object(&member);
    }
    end_object(&writer);
}

struct error *inspect_print_csv(const struct inspect_report *report)
{
    size_t count = 0, chosen = 0;
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (is_shown(report, views[i]) && views[i]->print_csv) {
            count++;
            chosen = i;
        }
    }
    if (count > 1)
        return error_create("CSV holds one table: choose one of the trail's modes, as in --mode %s",
                            inspect_mode_name(views[chosen]->mode));
    if (count)
        views[chosen]->print_csv(report, report->analyses->states[chosen]);
    else
        print_launches_csv(report);
    return NULL;
}
