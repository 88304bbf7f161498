// The first screen of a text report. Each of its lists is cut, so that it stays one screen.
#include "report/clock_facts.h"
#include "report/facts.h"
#include "report/gpu/gpu.h"
#include "report/job/views.h"
#include "report/layout.h"
#include "report/short_names.h"
#include "report/stragglers/output.h"
#include "report/text_samples.h"
#include "report/text_untimed.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_LISTED = 3,
    MAX_ENDINGS = 5,
    MAX_DEVICES = 8,
    COMMAND_WIDTH = 160,
    NAME_WIDTH = 40
};

// The longest of the ranks that ended in the same way speaks for them.
struct ending_group {
    struct rank_set ranks;
    const struct timeline_source *longest;
};

static void print_rank_endings(size_t width, const struct timeline_catalog *catalog)
{
    struct ending_group groups[MAX_ENDINGS] = { 0 };
    size_t others = 0;
    for (size_t i = 0; i < catalog->source_count; i++) {
        const struct timeline_source *source = &catalog->sources[i];
        struct ending_group *group = groups;
        while (group < groups + MAX_ENDINGS && group->longest &&
               (group->longest->ending != source->ending ||
                group->longest->wait_status != source->wait_status))
            group++;
        others += group == groups + MAX_ENDINGS;
        if (group == groups + MAX_ENDINGS)
            continue;
        rank_set_add(&group->ranks, source->rank);
        if (!group->longest ||
            source->end_ns - source->start_ns > group->longest->end_ns - group->longest->start_ns)
            group->longest = source;
    }
    for (size_t i = 0; i < MAX_ENDINGS && groups[i].longest; i++) {
        autofree char *ranks = describe_ranks(&groups[i].ranks);
        autofree char *ending = describe_ending(groups[i].longest);
        print_field(width, i ? "" : "Ended", "%s: %s", ranks, ending);
        rank_set_deinit(&groups[i].ranks);
    }
    if (others)
        print_field(width, "", "and %s in other ways: ticktrail info --all shows them",
                    format_count(others).text);
}

static bool is_one_launch(const struct profile *profile)
{
    for (size_t i = 0; i < profile->catalog->source_count; i++)
        if (!profile->catalog->sources[i].launcher)
            return false;
    return profile->job.ranks.count;
}

void print_commands(size_t width, const struct timeline_catalog *catalog)
{
    for (size_t i = 0; i < catalog->source_count && i < MAX_LISTED; i++) {
        autofree char *command = shorten_text(catalog->sources[i].command, COMMAND_WIDTH);
        autofree char *ending = describe_ending(&catalog->sources[i]);
        print_field(width, "Command", "%s", command);
        print_field(width, "Ended", "%s", ending);
    }
    if (catalog->source_count > 1)
        print_field(width, "Trails", "%s, added up", format_count(catalog->source_count).text);
}

static void print_sources(size_t width, const struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    if (is_one_launch(profile)) {
        autofree char *command = shorten_text(catalog->sources[0].command, COMMAND_WIDTH);
        print_field(width, "Command", "%s", command);
        print_rank_endings(width, catalog);
        return;
    }
    print_commands(width, catalog);
}

// Exact, and as --from and --to take it: "380.133ms".
static struct short_text format_moment(uint64_t ns)
{
    bool in_seconds = ns >= 1000000000;
    uint64_t unit_ns = in_seconds ? 1000000000 : 1000000;
    struct short_text out;
    size_t size = (size_t)snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%0*" PRIu64,
                                   ns / unit_ns, in_seconds ? 9 : 6, ns % unit_ns);
    while (out.text[size - 1] == '0')
        size--;
    size -= out.text[size - 1] == '.';
    snprintf(out.text + size, sizeof(out.text) - size, "%s", in_seconds ? "s" : "ms");
    return out;
}

static void print_scope(size_t width, const struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    if (profile->selection.from_ns || profile->selection.to_ns)
        print_field(width, "Window", "%s, from %s to %s",
                    format_duration(profile->to_ns - profile->from_ns).text,
                    format_moment(profile->from_ns - catalog->start_ns).text,
                    format_moment(profile->to_ns - catalog->start_ns).text);
    size_t chosen = 0;
    for (size_t i = 0; profile->selection.threads && i < catalog->thread_count; i++)
        chosen += profile->selection.threads[i];
    print_field(width, "Threads", "%s%s%s in %s", chosen ? format_count(chosen).text : "",
                chosen ? " chosen of " : "",
                catalog->thread_count ? format_count(catalog->thread_count).text
                                      : "none with events,",
                format_counted(catalog->process_count, "process").text);

    autofree char *list = NULL;
    size_t untraced = 0;
    for (size_t i = 0; i < catalog->process_count; i++) {
        const struct timeline_process *process = &catalog->processes[i];
        if (process->untraced && untraced++ < MAX_LISTED) {
            autofree char *name = shorten_text(process->name, NAME_WIDTH);
            append_phrase(&list, "%s (pid %u)", name, process->pid);
        }
    }
    if (untraced > MAX_LISTED)
        append_phrase(&list, "and %s more", format_count(untraced - MAX_LISTED).text);
    if (list)
        print_field(width, "Untraced", "%s", list);
}

static void print_captured(size_t width, const struct profile *profile)
{
    static const struct {
        enum name_kind kind;
        const char *noun;
    } kinds[] = {
        { NAME_FUNCTION, "function call" },
        { NAME_RANGE, "range" },
        { NAME_MARK, "mark" },
        { NAME_COUNTER, "counter value" },
        { NAME_API_CALL, "API call" },
        { NAME_KERNEL, "kernel" },
        { NAME_COPY, "copy" },
    };
    autofree char *captured = NULL;
    autofree char *unfinished = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct totals *totals = &profile->kinds[kinds[i].kind];
        if (totals->calls)
            append_phrase(&captured, "%s", format_counted(totals->calls, kinds[i].noun).text);
        if (totals->unfinished)
            append_phrase(&unfinished, "%s",
                          format_counted(totals->unfinished, kinds[i].noun).text);
    }
    if (captured || (!profile->samples.count && !profile->samples.waits.count))
        print_field(width, "Captured", "%s", captured ? captured : "nothing");
    if (unfinished && has_gaps(profile->catalog))
        print_field(width, "Unfinished",
                    "%s: calls that were open at a gap in the events count as "
                    "unfinished, and --stacks shows only those open at the end",
                    unfinished);
    else if (unfinished)
        print_field(width, "Unfinished", "%s%s", unfinished,
                    profile->request.stacks ? "" : ": --stacks shows what was open at the end");
}

static void print_devices(size_t width, const struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    size_t used = 0;
    for (size_t i = 0; i < catalog->device_count; i++) {
        const struct timeline_device *device = &catalog->devices[i];
        const struct device_use *use = &profile->devices[i];
        if (!use->operations || used++ >= MAX_DEVICES)
            continue;
        autofree char *label = xasprintf("GPU %u", device->number);
        autofree char *name = shorten_text(device->name, NAME_WIDTH);
        const struct timeline_process *process = &catalog->processes[device->process];
        autofree char *owner = process->has_rank            ? xasprintf(", rank %u", process->rank)
                               : catalog->process_count > 1 ? xasprintf(", pid %u", process->pid)
                                                            : xstrdup("");
        print_field(width, label, "busy for %s%s of %s (%s): %s%s",
                    use->busy.is_estimate ? "about " : "", format_duration(use->busy.total_ns).text,
                    format_duration(use->available_ns).text,
                    format_percent(use->busy.total_ns, use->available_ns).text, name, owner);
    }
    if (used > MAX_DEVICES)
        print_field(width, "", "and %s more: --format json has them all",
                    format_count(used - MAX_DEVICES).text);
}

static void print_repairs(size_t width, const struct profile *profile)
{
    static const char *const kinds[REPAIR_KIND_COUNT] = {
        [REPAIR_SWAPPED] = "swapped",           [REPAIR_SLID_BACK] = "slid back",
        [REPAIR_SLID_FORWARD] = "slid forward", [REPAIR_CLAMPED] = "clamped",
        [REPAIR_UNKNOWN] = "with no times",
    };
    if (!profile->kinds[NAME_KERNEL].calls && !profile->kinds[NAME_COPY].calls)
        return;
    autofree char *list = NULL;
    if (profile->selection.times == TIMES_RAW)
        append_phrase(&list, "turned off by --raw-times");
    for (size_t i = 0; i < REPAIR_KIND_COUNT; i++) {
        const struct repair_count *repairs = &profile->repairs[i];
        if (repairs->count && i == REPAIR_UNKNOWN)
            append_phrase(&list, "%s %s", format_count(repairs->count).text, kinds[i]);
        else if (repairs->count)
            append_phrase(&list, "%s %s (largest %s)", format_count(repairs->count).text, kinds[i],
                          format_duration(repairs->largest_ns).text);
    }
    print_field(width, "Repairs", "%s", list ? list : "no device time needed one");
}

static void print_overhead(size_t width, const struct profile *profile)
{
    const struct overhead *overhead = &profile->overhead;
    if (overhead->worst_thread != TIMELINE_NONE) {
        const struct thread_use *worst = &profile->threads[overhead->worst_thread];
        struct short_text share = format_percent(overhead->total_ns, overhead->thread_ns);
        struct short_text worst_share = format_percent(worst->overhead_ns, worst->time_ns);
        autofree char *most =
            strtod(worst_share.text, NULL) > strtod(share.text, NULL)
                ? xasprintf("; most on thread %u, %s of its time",
                            profile->catalog->threads[overhead->worst_thread].tid, worst_share.text)
                : xstrdup("");
        print_field(width, "Overhead", "about %s, %s of %s of thread time%s",
                    format_duration(overhead->total_ns).text, share.text,
                    format_duration(overhead->thread_ns).text, most);
        autofree char *stalls = overhead->stall_ns
                                    ? xasprintf(", plus %s of waiting for the recorder",
                                                format_duration(overhead->stall_ns).text)
                                    : xstrdup("");
        print_field(width, "", "estimated as %s at %.1f ns%s",
                    format_counted(overhead->events, "hook").text,
                    (double)overhead->event_cost_ps / 1000, stalls);
    }
    if (profile->catalog->timing_count && overhead->worst_thread != TIMELINE_NONE)
        print_field(width, "", "the cost of counting untimed calls is not included");
    if (profile->catalog->device_count)
        print_field(width, overhead->worst_thread == TIMELINE_NONE ? "Overhead" : "",
                    "the cost of the GPU vendor's own tracing is not included");
}

void print_summary(const struct view *view)
{
    size_t width = view->options->width;
    print_sources(width, view->profile);
    job_print_ranks(width, view->catalog);
    print_clocks(width, view->catalog);
    print_scope(width, view->profile);
    print_captured(width, view->profile);
    print_untimed_summary(view);
    print_losses(width, view->catalog);
    job_print_imbalance(view);
    print_sampling(view);
    print_devices(width, view->profile);
    gpu_print_top_finding(view);
    print_straggler_finding(view);
    print_resources(width, view->catalog, &view->profile->resources);
    print_repairs(width, view->profile);
    print_overhead(width, view->profile);
    print_notices(width, view->catalog, MAX_LISTED);
}
