#include "report/layout.h"
#include "report/report.h"
#include "report/short_names.h"

#include <stdio.h>

char *explain_no_functions(const struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    const struct timeline_source *source = &catalog->sources[0];
    const struct timeline_selection *selection = &profile->selection;
    bool has_names = false, has_traced = false;
    // Every catalog has a stand-in for unknown functions, which is in no module.
    for (size_t i = 0; i < catalog->name_count; i++)
        has_names |= catalog->names[i].kind == NAME_FUNCTION && *catalog->names[i].module;
    for (size_t i = 0; i < catalog->process_count; i++)
        has_traced |= !catalog->processes[i].untraced;

    if (has_names && (selection->from_ns || selection->to_ns || selection->threads))
        return xstrdup("There are no function calls in the chosen time and threads.");
    if (has_names || (!profile->is_complete && !has_traced))
        return xasprintf("%s has no function calls: none was kept in the part that can be read.",
                         source->path);
    autofree char *word = xstrndup(source->command, strcspn(source->command, " "));
    autofree char *program = shorten_text(word, 60);
    if (!has_traced)
        return xasprintf("%s has no function calls: ticktrail could not enter %s, which may be "
                         "static or setuid. Rebuild it with $(ticktrail flags).",
                         source->path, program);
    if (source->ending != ENDING_COMMAND_ENDED)
        return xasprintf("%s has no function calls: %s made none while it was recorded, or was "
                         "built without tracing hooks. Those come from $(ticktrail flags).",
                         source->path, program);
    if (catalog->process_count > 1)
        return xasprintf("%s has no function calls: its programs were built without tracing hooks. "
                         "To trace C and C++ functions, rebuild them with $(ticktrail flags).",
                         source->path);
    return xasprintf("%s has no function calls: %s was built without tracing hooks. To trace C and "
                     "C++ functions, rebuild it with $(ticktrail flags).",
                     source->path, program);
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
    if (totals_are_empty(&view->profile->kinds[NAME_FUNCTION])) {
        autofree char *explanation = explain_no_functions(view->profile);
        putchar('\n');
        print_paragraph(options->width, "%s", explanation);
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
