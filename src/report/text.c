#include "report/facts.h"
#include "report/job/views.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/short_names.h"
#include "report/text_samples.h"

#include <stdio.h>

enum {
    NAME_WIDTH = 60
};

// Why a whole trail has no function calls.
static char *find_cause(const struct profile *profile, bool has_names)
{
    const struct timeline_catalog *catalog = profile->catalog;
    const struct timeline_source *source = &catalog->sources[0];
    if (source->has_inspection)
        return xstrdup("it is from ticktrail inspect, and report shows that when given no view.");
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
    if (count_lost(catalog) > catalog->lost[LOSS_SAMPLES])
        return xstrdup("any that were made are among its lost events.");
    // Sampling gives notices and names of its own, which say nothing about hooks.
    bool was_sampled = profile->samples.count || thread_time_total(&profile->samples.time);
    for (size_t i = 0; i < catalog->notice_count && !was_sampled; i++)
        if (strncmp(catalog->notices[i], TIMER_NOTICE, strlen(TIMER_NOTICE)) != 0)
            return xstrdup("the recorder's notices may say why.");
    if (has_names && !was_sampled)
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
    return xasprintf(
        "%s %swas built without tracing hooks. To trace C and C++ functions, rebuild it "
        "with $(ticktrail flags).",
        program, has_names ? "made none while recording was on, or " : "");
}

static bool has_traced_events(const struct profile *profile)
{
    for (size_t i = 0; i < NAME_KIND_COUNT; i++)
        if (!totals_are_empty(&profile->kinds[i]))
            return true;
    return false;
}

static bool is_narrowed(const struct profile *profile)
{
    const struct timeline_selection *selection = &profile->selection;
    return profile->catalog->thread_count &&
           (selection->from_ns || selection->to_ns || selection->threads);
}

static bool is_in_samples(const struct profile *profile, size_t name)
{
    const struct sampled_name *sampled = &profile->samples.names[name];
    return sampled->was_called || sampled->was_inlined || sampled->was_waiting;
}

static char *explain_no_calls(const struct profile *profile)
{
    // Every catalog has a stand-in for unknown functions, which is in no module.
    const struct timeline_catalog *catalog = profile->catalog;
    bool has_names = false;
    for (size_t i = 0; i < catalog->name_count; i++)
        has_names |= catalog->names[i].kind == NAME_FUNCTION && *catalog->names[i].module &&
                     !is_in_samples(profile, i);
    autofree char *cause = find_cause(profile, has_names);
    return xasprintf("%s has no function calls: %s", catalog->sources[0].path, cause);
}

static char *explain_no_samples(const struct profile *profile)
{
    const struct thread_time *time = &profile->samples.time;
    if (!thread_time_total(time))
        return xstrdup(is_narrowed(profile) ? "There are no samples in the chosen time and threads."
                                            : "There are no samples: none was recorded.");
    bool mostly_waited = time->blocked_ns > time->running_ns && !profile->samples.waits.count;
    return xasprintf("There are no samples: the threads ran for %s and were blocked for %s.%s",
                     format_duration(time->running_ns).text, format_duration(time->blocked_ns).text,
                     mostly_waited ? " To see where they wait, use record --waits all." : "");
}

static bool has_samples_or_waits(const struct profile *profile)
{
    return profile->samples.count || profile->samples.waits.count;
}

char *explain_emptiness(const struct profile *profile)
{
    if (has_traced_events(profile) || (has_samples_or_waits(profile) && is_narrowed(profile)))
        return NULL;
    if (is_narrowed(profile))
        return xstrdup(
            "There are no function calls or other events in the chosen time and threads.");
    autofree char *calls = explain_no_calls(profile);
    const char *path = profile->catalog->sources[0].path;
    if (!profile->samples.count && !thread_time_total(&profile->samples.time))
        return xasprintf("%s List its processes with: ticktrail info %s", calls, path);
    autofree char *samples = profile->samples.count
                                 ? xstrdup("Its times are estimated from samples.")
                                 : explain_no_samples(profile);
    return xasprintf("%s %s List its processes with: ticktrail info %s", calls, samples, path);
}

static bool has_match(const struct view *view)
{
    for (size_t i = 0; i < view->catalog->name_count; i++)
        if (view->matches[i] &&
            (!totals_are_empty(&view->profile->names[i]) || is_in_samples(view->profile, i)))
            return true;
    return false;
}

static void print_remark(const struct view *view, const char *text)
{
    putchar('\n');
    print_paragraph(view->options->width, "%s", text);
}

// Says so where a view that was asked for has nothing to show.
static void print_missing(const struct view *view)
{
    const struct view_options *options = view->options;
    const struct profile *profile = view->profile;
    autofree char *emptiness = has_samples_or_waits(profile) ? NULL : explain_emptiness(profile);
    if (emptiness) {
        print_remark(view, emptiness);
    } else if ((options->samples || options->lines) && !profile->samples.count) {
        autofree char *explanation = explain_no_samples(profile);
        print_remark(view, explanation);
    }
    if (options->graph && totals_are_empty(&profile->kinds[NAME_FUNCTION]) &&
        !profile->samples.count)
        print_remark(view, "--graph is for function calls and samples, and there are none here.");
    if (options->waits && !profile->samples.waits.count)
        print_remark(view, "There are no waits here. To keep them, use record --waits all.");
}

// A sampled profile needs no excuse, so this comes after it.
static void offer_tracing(const struct view *view)
{
    autofree char *advice = explain_emptiness(view->profile);
    if (advice && has_samples_or_waits(view->profile) && !view->options->samples)
        print_remark(view, advice);
}

void report_text(const struct view *view)
{
    const struct view_options *options = view->options;
    print_summary(view);
    print_missing(view);
    if (options->patterns.count && !has_match(view)) {
        putchar('\n');
        print_paragraph(options->width, "Nothing matches --name. A pattern must cover the whole "
                                        "name, as '*parse*' does.");
        return;
    }
    if (options->flat)
        print_flat(view);
    if (options->flat || options->balance)
        job_print_balance(view, !options->balance);
    if (options->flat || options->messages)
        job_print_messages(view, !options->messages);
    if (options->tree)
        print_trees(view);
    if (options->graph)
        print_graph(view);
    if (options->stacks)
        print_stacks(view);
    if (options->lines)
        print_lines(view);
    if (options->waits)
        print_waits(view, true);
    if (options->flat)
        offer_tracing(view);
}
