// The sampled profile, by function and by source line.
#include "report/text_samples.h"

#include "report/short_names.h"
#include "report/table.h"

#include <stdio.h>

enum {
    USUAL_ROWS = 20,
    SHORT_ROWS = 5,
    MAIN_THREADS = 4,
    NAME_WIDTH = 40
};

static const enum column columns[] = { COLUMN_SELF,        COLUMN_SELF_SHARE, COLUMN_TOTAL,
                                       COLUMN_TOTAL_SHARE, COLUMN_SAMPLES,    COLUMN_END };

static void print_time(size_t width, const char *label, const char *owner,
                       const struct thread_time *time)
{
    uint64_t total_ns = thread_time_total(time);
    print_field(width, label, "%s: %s running, %s waiting for a CPU, %s blocked, of %s", owner,
                format_percent(time->running_ns, total_ns).text,
                format_percent(time->queued_ns, total_ns).text,
                format_percent(time->blocked_ns, total_ns).text, format_duration(total_ns).text);
}

// The longest lived comes first, since a program's length is often that thread's waiting. Then come
// those that ran most.
static uint32_t next_main_thread(const struct view *view, const bool *is_listed, bool is_first)
{
    uint32_t best = TIMELINE_NONE;
    uint64_t most_ns = 0;
    for (uint32_t i = 0; i < view->catalog->thread_count; i++) {
        const struct thread_time *time = &view->profile->samples.threads[i].time;
        uint64_t ns = is_first ? thread_time_total(time) : time->running_ns;
        if (!is_listed[i] && thread_time_total(time) && (best == TIMELINE_NONE || ns > most_ns)) {
            best = i;
            most_ns = ns;
        }
    }
    return best;
}

static void print_thread_times(const struct view *view)
{
    const struct sample_profile *samples = &view->profile->samples;
    autofree bool *is_listed = xcalloc(view->catalog->thread_count, sizeof(bool));
    size_t left = 0;
    for (size_t i = 0; i < view->catalog->thread_count; i++)
        left += thread_time_total(&samples->threads[i].time) != 0;
    struct thread_time rest = samples->time;
    for (size_t listed = 0; left == 1 || (left && listed < MAIN_THREADS); listed++, left--) {
        uint32_t index = next_main_thread(view, is_listed, !listed);
        const struct thread_time *time = &samples->threads[index].time;
        autofree char *name = shorten_text(view->catalog->threads[index].name, NAME_WIDTH);
        autofree char *owner = xasprintf("%s %u", name, view->catalog->threads[index].tid);
        print_time(view->options->width, listed ? "" : "Time", owner, time);
        is_listed[index] = true;
        rest.running_ns -= time->running_ns;
        rest.queued_ns -= time->queued_ns;
        rest.blocked_ns -= time->blocked_ns;
    }
    if (left)
        print_time(view->options->width, "", format_counted(left, "other").text, &rest);
}

void print_sampling(const struct view *view)
{
    const struct sample_profile *samples = &view->profile->samples;
    size_t width = view->options->width;
    if (samples->count) {
        autofree char *stacks = samples->whole == samples->count
                                    ? xstrdup("whole stacks")
                                    : xasprintf("whole stacks in all but %s",
                                                format_count(samples->count - samples->whole).text);
        print_field(width, "Sampled", "%s of CPU time in %s, with %s",
                    format_duration(samples->running_ns).text,
                    format_counted(samples->count, "sample").text, stacks);
    }
    if (samples->waits.count)
        print_field(width, "Waited", "%s in %s", format_duration(samples->wait_ns).text,
                    format_counted(samples->wait_count, "blocking call").text);
    print_thread_times(view);
}

const char *inlining_note(const struct view *view, uint32_t name)
{
    const struct sampled_name *sampled = &view->profile->samples.names[name];
    if (!sampled->was_inlined)
        return "";
    return sampled->was_called ? " [partly inlined]" : " [inlined]";
}

void print_sampled_flat(const struct view *view, bool is_short)
{
    cleanup(sample_view_deinit) struct view sampled = sample_view_of(view);
    cleanup(name_list_deinit) struct name_list names =
        view_names(&sampled, NAME_FUNCTION, SORT_SELF, is_short ? SHORT_ROWS : USUAL_ROWS);
    if (!names.count)
        return;
    const struct totals *totals = sampled.figures.names;
    struct table table = { .view = view,
                           .columns = columns,
                           .whole_ns = view->profile->samples.running_ns };
    for (size_t i = 0; i < names.count; i++)
        table_measure(&table, &totals[names.items[i]], names.items[i],
                      strlen(inlining_note(view, names.items[i])));
    table_print_header(&table, "Samples", "Name");
    for (size_t i = 0; i < names.count; i++)
        table_print_row(&table, &totals[names.items[i]], "", names.items[i],
                        inlining_note(view, names.items[i]));
    if (names.hidden && is_short && !view->options->limit)
        printf("  and %s more: --samples shows them\n", format_count(names.hidden).text);
    else
        print_hidden(names.hidden);
}

static void explain_missing_lines(const struct view *view)
{
    const struct sample_profile *samples = &view->profile->samples;
    const struct sampled_line *heaviest = NULL;
    uint64_t missing_ns = 0;
    vector_for_each (line, &samples->lines) {
        struct name name = name_at_frame(view, &line->frame);
        if (name.line || !*name.module || !line->weight.self_ns)
            continue;
        missing_ns += line->weight.self_ns;
        if (!heaviest || line->weight.self_ns > heaviest->weight.self_ns)
            heaviest = line;
    }
    if (!heaviest)
        return;
    autofree char *module =
        shorten_text(basename(view->catalog->names[heaviest->frame.name].module), NAME_WIDTH);
    putchar('\n');
    print_paragraph(view->options->width,
                    "%s of the time is in code with no source lines, such as %s. To get them, "
                    "build it with -g, install its debug package or set DEBUGINFOD_URLS, and "
                    "record again. A library's lines are read only once it has many samples, or "
                    "with --debug-dir.",
                    format_percent(missing_ns, samples->running_ns).text, module);
}

void print_lines(const struct view *view)
{
    const struct sample_profile *samples = &view->profile->samples;
    cleanup(name_list_deinit) struct name_list lines = view_lines(view, USUAL_ROWS);
    if (!lines.count)
        return;
    struct table table = { .view = view, .columns = columns, .whole_ns = samples->running_ns };
    for (size_t i = 0; i < lines.count; i++) {
        const struct sampled_line *line = &samples->lines.items[lines.items[i]];
        struct totals totals = totals_of_weight(&line->weight, line->weight.self);
        struct name name = name_at_frame(view, &line->frame);
        table_measure_named(&table, &totals, &name, strlen(inlining_note(view, line->frame.name)));
    }
    table_print_header(&table, "Source lines", "Name");
    for (size_t i = 0; i < lines.count; i++) {
        const struct sampled_line *line = &samples->lines.items[lines.items[i]];
        struct totals totals = totals_of_weight(&line->weight, line->weight.self);
        struct name name = name_at_frame(view, &line->frame);
        size_t used = table_print_figures(&table, &totals);
        print_named(view, used, &name, inlining_note(view, line->frame.name),
                    used + table.name_width, table.place_width);
    }
    print_hidden(lines.hidden);
    explain_missing_lines(view);
}
