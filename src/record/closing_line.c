#include "record/closing_line.h"

#include "base/text.h"
#include "base/units.h"
#include "record/host_clock.h"
#include "record/inspect/inspector.h"

#include <stdio.h>

enum {
    MAX_NAMED = 5
};

static void name_process(FILE *out, size_t *count, const char *name, uint32_t pid)
{
    if (*count < MAX_NAMED)
        fprintf(out, "%s%s (pid %u)", *count ? ", " : "", name, pid);
    ++*count;
}

static FILE *open_text(char **text, size_t *size)
{
    FILE *out = open_memstream(text, size);
    if (!out)
        out_of_memory();
    return out;
}

void say_who_outlived(struct recorder *recorder, uint64_t waited_ns)
{
    autofree char *names = NULL;
    size_t size;
    size_t count = 0;
    FILE *out = open_text(&names, &size);
    vector_for_each (process, &recorder->processes)
        if (!(*process)->end_ticks && !(*process)->died_ticks)
            name_process(out, &count, (*process)->name, (*process)->pid);
    map_for_each (entry, &recorder->execs.awaited) {
        const struct exec *exec = entry->pointer;
        if (process_exists(exec->pid))
            name_process(out, &count, exec->name, exec->pid);
    }
    if (count > MAX_NAMED)
        fprintf(out, " and %zu more", count - MAX_NAMED);
    fclose(out);
    sink_notice(recorder->sink,
                "still running %s after the command ended, and no longer recorded: %s",
                format_duration(waited_ns).text, count ? names : "a child of an untraced process");
}

static bool print_captured(FILE *out, const struct recorder *recorder)
{
    const struct {
        uint64_t count;
        const char *noun;
    } parts[] = {
        { recorder->kept.calls, "call" },
        { recorder->kept.markers + recorder->work.kept_spans, "marker" },
        { recorder->samples.kept[SAMPLE_RUNNING], "sample" },
        { recorder->samples.kept[SAMPLE_WAITING], "wait" },
        { recorder->kept.api_calls, recorder->device_count ? "GPU API call" : "API call" },
        { recorder->work.kept_work, "GPU operation" },
        { inspector_launch_count(recorder->inspector), "inspected launch" },
    };
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].count)
            continue;
        const char *ending = parts[i].noun[strlen(parts[i].noun) - 1] == 'h' ? "es" : "s";
        fprintf(out, "%s%s %s%s", separator, format_count(parts[i].count).text, parts[i].noun,
                parts[i].count == 1 ? "" : ending);
        separator = ", ";
    }
    if (!*separator)
        fputs("no events", out);
    return *separator;
}

static uint64_t count_recorded_ranks(const struct record_options *options)
{
    uint64_t count = 0;
    for (uint32_t rank = 0; rank < options->place.size; rank++)
        count += !options->ranks || rank_set_has(options->ranks, rank);
    return count;
}

void say_closing_line(const struct recorder *recorder, const struct record_options *options,
                      const struct outcome *outcome)
{
    autofree char *line = NULL;
    size_t size;
    FILE *out = open_text(&line, &size);
    bool has_events = print_captured(out, recorder);
    fprintf(out, " in %s", format_duration(outcome->duration_ns).text);
    uint64_t kept_ns =
        host_clock_ns_in(recorder->settled_ticks - sink_kept_from_ticks(recorder->sink));
    if (options->keep_last_ns && kept_ns < outcome->duration_ns)
        fprintf(out, ", of which it keeps the last %s", format_duration(kept_ns).text);

    uint64_t lost = 0;
    for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        lost += recorder->lost[cause];
    bool is_cut = sink_has_stopped(recorder->sink);
    if (lost || !is_cut)
        fprintf(out, "; %s lost", lost ? format_count(lost).text : "nothing");
    if (is_cut)
        fputs("; cut short", out);
    const struct execs *execs = &recorder->execs;
    if (execs->untraced_count)
        fprintf(out, "; untraced: %s", execs->first_untraced);
    if (execs->untraced_count > 1)
        fprintf(out, " and %s more", format_count(execs->untraced_count - 1).text);

    unsigned percent = hot_avoidable_percent(&recorder->hot, outcome->duration_ns);
    if (percent)
        fprintf(out, "; timing each call took about %u%% of the run, which --hot count would cut",
                percent);

    uint64_t others = options->job_folder ? count_recorded_ranks(options) - 1 : 0;
    if (others)
        fprintf(out, ". %s more rank%s beside it", format_count(others).text,
                others == 1 ? " writes its trail" : "s write their trails");
    const char *readable = options->job_folder ? options->job_folder : options->path;
    autofree char *path = text_for_shell(readable);
    const char *prefix = *readable == '-' ? "./" : "";
    if (options->inspection.settings)
        fprintf(out, ". Next: ticktrail report %s%s", prefix, path);
    else if (has_events || recorder->samples.kept[SAMPLE_THREAD_TIME] || lost || is_cut)
        fprintf(out, ". Next: ticktrail report %s%s%s", outcome->was_killed ? "--stacks " : "",
                prefix, path);
    else if (execs->untraced_count || options->delay_ns)
        fprintf(out, ". Next: ticktrail info %s%s", prefix, path);
    else
        fputs(". To trace calls, rebuild with $(ticktrail flags)", out);
    fclose(out);
    say("%s (%s): %s", options->path, format_size(outcome->size_bytes).text, line);
}
