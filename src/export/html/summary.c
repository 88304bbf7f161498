// The top of the page: headline figures, findings, the text report's summary and each device.
#include "export/html/content.h"
#include "report/gpu/wording.h"
#include "report/job/views.h"
#include "report/layout.h"
#include "report/sample_view.h"
#include "report/short_names.h"
#include "report/stragglers/output.h"
#include "report/stragglers/stragglers.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    LABEL_COLUMNS = 12,
    NAME_WIDTH = 60,
    MAX_FINDINGS = 8,
    MAX_DEVICES = 8,
    MAX_CAUSES = 8,
    NOTABLE_PERCENT = 20
};

static char *print_summary_to_text(const struct view *view)
{
    char *text;
    size_t size;
    FILE *usual = stdout;
    if (!(stdout = open_memstream(&text, &size)))
        out_of_memory();
    print_summary(view);
    if (fclose(stdout) != 0)
        out_of_memory();
    stdout = usual;
    return text;
}

json_t *content_summary(const struct content *content)
{
    struct content roomy = *content;
    roomy.text_width *= 2;
    autofree char *text = print_summary_to_text(content->view);
    json_t *lines = json_array();
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (strlen(line) <= LABEL_COLUMNS || json_array_size(lines) >= content->max_rows)
            continue;
        size_t label_size = LABEL_COLUMNS;
        while (label_size && line[label_size - 1] == ' ')
            label_size--;
        autofree char *label = xstrndup(line, label_size);
        json_array_append_new(
            lines, json_pack("[oo]", json_text(label), content_text(&roomy, line + LABEL_COLUMNS)));
    }
    return lines;
}

static void add_figure(json_t *list, const char *title, struct short_text value, const char *note)
{
    json_array_append_new(
        list, json_pack("{ss ss ss}", "title", title, "value", value.text, "note", note));
}

json_t *content_figures(const struct content *content)
{
    const struct profile *profile = content->view->profile;
    const struct timeline_catalog *catalog = profile->catalog;
    json_t *list = json_array();
    bool has_window = profile->selection.from_ns || profile->selection.to_ns;
    add_figure(list, has_window ? "Window" : "Duration",
               format_duration(profile->to_ns - profile->from_ns),
               format_counted(catalog->process_count, "process").text);
    const struct job_figures *job = &profile->job;
    if (job->ranks.count > 1) {
        autofree char *note =
            xasprintf("%.1f%% imbalance", 100 * spread_imbalance(job, &job->load));
        add_figure(list, "Ranks", format_count(job->ranks.count), note);
    }
    if (profile->samples.count)
        add_figure(list, "Sampled CPU time", format_duration(profile->samples.running_ns),
                   format_counted(profile->samples.count, "sample").text);
    size_t functions = 0;
    for (size_t i = 0; i < catalog->name_count; i++)
        functions += catalog->names[i].kind == NAME_FUNCTION && profile->names[i].calls;
    if (functions)
        add_figure(list, "Function calls", format_count(profile->kinds[NAME_FUNCTION].calls),
                   format_counted(functions, "function").text);

    uint64_t busy_ns = 0, available_ns = 0;
    for (size_t i = 0; i < catalog->device_count; i++) {
        busy_ns += profile->devices[i].busy.total_ns;
        available_ns += profile->devices[i].operations ? profile->devices[i].available_ns : 0;
    }
    if (available_ns)
        add_figure(list, "GPU busy", format_percent(busy_ns, available_ns),
                   format_counted(profile->kinds[NAME_KERNEL].calls, "kernel").text);
    uint64_t peak_bytes = 0;
    vector_for_each (resource, &profile->resources)
        peak_bytes = MAX(peak_bytes, resource->sensor == SENSOR_MEMORY ? resource->peak : 0);
    if (peak_bytes)
        add_figure(list, "Peak memory", format_size(peak_bytes),
                   catalog->process_count > 1 ? "in one process" : "resident");
    if (profile->overhead.total_ns)
        add_figure(list, "Tracing overhead",
                   format_percent(profile->overhead.total_ns, profile->overhead.thread_ns),
                   catalog->device_count ? "estimated, without GPU tracing" : "estimated");
    return list;
}

struct stake {
    uint64_t part_ns, whole_ns;
    const char *whole;
};

static void add_finding(const struct content *content, json_t *list, const char *text,
                        struct stake stake, const char *remedy)
{
    json_array_append_new(list, json_pack("{so so so ss ss}", "text", content_text(content, text),
                                          "stake_ns", json_count(stake.part_ns), "whole_ns",
                                          json_count(stake.whole_ns), "whole", stake.whole,
                                          "remedy", remedy));
}

static void add_device_findings(const struct content *content, json_t *list)
{
    const struct view *view = content->view;
    const struct gpu_report *gpu = view->profile->gpu;
    for (size_t i = 0; gpu && i < MIN(gpu->findings.count, MAX_FINDINGS); i++) {
        const struct finding *finding = &gpu->findings.items[i];
        autofree char *text = describe_finding(view, finding);
        autofree char *label = content_device_label(view->catalog, finding->device);
        autofree char *whole = xasprintf("the working time of %s", label);
        add_finding(content, list, text,
                    (struct stake){ finding->stake_ns,
                                    gpu_working_ns(&gpu->devices[finding->device]), whole },
                    remedy_for(finding->fault));
    }
}

static void add_hot_spot(const struct content *content, json_t *list, const struct view *view,
                         uint64_t whole_ns, const char *whole)
{
    cleanup(name_list_deinit) struct name_list top = view_names(view, NAME_FUNCTION, SORT_SELF, 1);
    if (!top.count || !whole_ns)
        return;
    const struct totals *totals = &view->figures.names[*top.items];
    autofree char *name = shorten_symbol(view->catalog->names[*top.items].text, NAME_WIDTH);
    autofree char *text = xasprintf(
        "Hot spot: %s has the most self time, in %s", name,
        format_counted(totals->calls, view->figures.are_sampled ? "sample" : "call").text);
    add_finding(content, list, text, (struct stake){ totals->self_ns, whole_ns, whole }, "");
}

static void add_if_notable(const struct content *content, json_t *list, const char *text,
                           struct stake stake, const char *remedy)
{
    if (stake.part_ns && stake.part_ns >= stake.whole_ns / 100 * NOTABLE_PERCENT)
        add_finding(content, list, text, stake, remedy);
}

static void add_job_findings(const struct content *content, json_t *list)
{
    const struct view *view = content->view;
    const struct stragglers *stragglers = view->profile->stragglers;
    if (stragglers && stragglers->straggler_count) {
        autofree char *worst = describe_worst_straggler(view);
        autofree char *text = xasprintf("Slow rank: %s", worst);
        add_finding(content, list, text,
                    (struct stake){ whole_ns(stragglers->ranks.items->caused_ns),
                                    stragglers->ranks.count * stragglers->window_ns,
                                    "the ranks' time" },
                    "ticktrail report --stragglers has more.");
    }
    const struct job_figures *job = &view->profile->job;
    if (job->ranks.count < 2)
        return;
    uint64_t mean_ns = spread_mean(job, &job->load);
    autofree char *text = xasprintf("Imbalance: rank %u has %s of %s, and the mean is %s",
                                    job->load.max_rank, format_duration(job->load.max).text,
                                    job_load_names[job->load_kind], format_duration(mean_ns).text);
    add_if_notable(content, list, text,
                   (struct stake){ job->load.max - mean_ns, job->load.max, "that rank's load" },
                   "An even share of the work could save up to that much.");
}

json_t *content_findings(const struct content *content)
{
    const struct view *view = content->view;
    const struct profile *profile = view->profile;
    json_t *list = json_array();
    add_job_findings(content, list);
    add_device_findings(content, list);
    if (view_prefers_sampled_tree(view)) {
        cleanup(sample_view_deinit) struct view sampled = sample_view_of(view);
        add_hot_spot(content, list, &sampled, profile->samples.running_ns, "sampled CPU time");
    } else {
        add_hot_spot(content, list, view, profile->kinds[NAME_FUNCTION].self_ns,
                     "the time in traced functions");
    }
    const struct thread_time *time = &profile->samples.time;
    add_if_notable(content, list,
                   "Too few CPUs: threads were ready to run, but had to wait for one",
                   (struct stake){ time->queued_ns, time->queued_ns + time->running_ns,
                                   "the time in which they could run" },
                   "Use fewer threads, or a machine that has less else to do.");
    add_if_notable(
        content, list, "Tracing overhead: short, frequent functions look larger than they are",
        (struct stake){ profile->overhead.total_ns, profile->overhead.thread_ns, "thread time" },
        "Compare with the samples, or record with --hot count.");
    return list;
}

static json_t *describe_device(const struct content *content, size_t index)
{
    const struct view *view = content->view;
    const struct gpu_device *device = &view->profile->gpu->devices[index];
    json_t *parts = json_array(), *causes = json_array();
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        json_array_append_new(parts,
                              json_pack("[so]", activity_keys[i], json_count(device->busy_ns[i])));
    vector_for_each (cause, &device->causes) {
        if (cause->phase != PHASE_STEADY || json_array_size(causes) == MAX_CAUSES)
            continue;
        autofree char *text = describe_cause(view, cause->cause, cause->name);
        json_array_append_new(
            causes, json_pack("[oo]", content_text(content, text), json_count(cause->idle_ns)));
    }
    autofree char *label = content_device_label(view->catalog, index);
    // clang-format off
    return json_pack(
        "{ss so so so so so so}",
        "title", label,
        "name", content_text(content, view->catalog->devices[index].name),
        "busy", parts,
        "causes", causes,
        "idle_ns", json_count(device->idle_ns[PHASE_STEADY]),
        "startup_ns", json_count(device->idle_ns[PHASE_STARTUP]),
        "tail_ns", json_count(device->idle_ns[PHASE_TAIL]));
    // clang-format on
}

json_t *content_devices(const struct content *content)
{
    const struct gpu_report *gpu = content->view->profile->gpu;
    json_t *shown = json_array();
    size_t used = 0;
    for (size_t i = 0; gpu && i < gpu->device_count; i++)
        if (gpu->devices[i].operations && used++ < MAX_DEVICES)
            json_array_append_new(shown, describe_device(content, i));
    return json_pack("{so so sb}", "shown", shown, "hidden",
                     json_count(used - MIN(used, MAX_DEVICES)), "exact", !gpu || !gpu->is_estimate);
}
