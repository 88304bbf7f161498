#include "report/facts.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/short_names.h"

#include <stdio.h>

enum {
    NAME_WIDTH = 60
};

// Why a whole trail has no function calls.
static char *find_cause(const struct profile *profile, bool has_names)
{
    const struct timeline_catalog *catalog = profile->catalog;
    const struct timeline_source *source = &catalog->sources[0];
    for (size_t i = 0; i < catalog->process_count; i++) {
        if (catalog->processes[i].untraced) {
            autofree char *name = shorten_text(catalog->processes[i].name, NAME_WIDTH);
            return xasprintf("ticktrail could not enter %s, which may be static or setuid, or was "
                             "started with a cleared environment.",
                             name);
        }
    }
    if (source->skipped_ns)
        return xasprintf("none was made in the part that it holds, which leaves out the first %s.",
                         format_duration(source->skipped_ns).text);
    if (!profile->is_complete)
        return xstrdup("none was kept in the part that can be read.");
    if (count_lost(catalog))
        return xstrdup("any that were made are among its lost events.");
    if (catalog->notice_count)
        return xstrdup("the recorder's notices may say why.");
    if (has_names)
        return xstrdup("none was made while recording was on.");

    autofree char *word = xstrndup(source->command, strcspn(source->command, " "));
    autofree char *program = shorten_text(word, NAME_WIDTH);
    if (source->ending != ENDING_COMMAND_ENDED)
        return xasprintf("%s made none while it was recorded, or was built without tracing hooks. "
                         "Those come from $(ticktrail flags).",
                         program);
    if (catalog->process_count > 1)
        return xstrdup("its programs were built without tracing hooks. To trace C and C++ "
                       "functions, rebuild them with $(ticktrail flags).");
    return xasprintf("%s was built without tracing hooks. To trace C and C++ functions, rebuild it "
                     "with $(ticktrail flags).",
                     program);
}

char *explain_emptiness(const struct profile *profile)
{
    for (size_t i = 0; i < NAME_KIND_COUNT; i++)
        if (!totals_are_empty(&profile->kinds[i]))
            return NULL;
    const struct timeline_catalog *catalog = profile->catalog;
    const struct timeline_selection *selection = &profile->selection;
    if (catalog->thread_count && (selection->from_ns || selection->to_ns || selection->threads))
        return xstrdup(
            "There are no function calls or other events in the chosen time and threads.");

    // Every catalog has a stand-in for unknown functions, which is in no module.
    bool has_names = false;
    for (size_t i = 0; i < catalog->name_count; i++)
        has_names |= catalog->names[i].kind == NAME_FUNCTION && *catalog->names[i].module;
    autofree char *cause = find_cause(profile, has_names);
    const char *path = catalog->sources[0].path;
    return xasprintf("%s has no function calls: %s List its processes with: ticktrail info %s",
                     path, cause, path);
}

static bool has_match(const struct view *view)
{
    for (size_t i = 0; i < view->catalog->name_count; i++)
        if (view->matches[i] && !totals_are_empty(&view->profile->names[i]))
            return true;
    return false;
}

void report_text(const struct view *view)
{
    const struct view_options *options = view->options;
    print_summary(view);
    autofree char *explanation = explain_emptiness(view->profile);
    if (explanation) {
        putchar('\n');
        print_paragraph(options->width, "%s", explanation);
    }
    if (options->graph && totals_are_empty(&view->profile->kinds[NAME_FUNCTION])) {
        putchar('\n');
        print_paragraph(options->width, "--graph is for function calls, and there are none here.");
    }
    if (options->patterns.count && !has_match(view)) {
        putchar('\n');
        print_paragraph(options->width, "Nothing matches --name. A pattern must cover the whole "
                                        "name, as '*parse*' does.");
        return;
    }
    if (options->flat)
        print_flat(view);
    if (options->tree)
        print_trees(view);
    if (options->graph)
        print_graph(view);
    if (options->stacks)
        print_stacks(view);
}
