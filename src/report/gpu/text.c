#include "report/gpu/wording.h"
#include "report/layout.h"
#include "report/short_names.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_ROWS = 20,
    USUAL_FINDINGS = 5,
    USUAL_DEVICES = 8,
    NAME_WIDTH = 40,
    TIME_COLUMNS = 18 // that a time and its share take
};

static char *device_label(const struct view *view, size_t index)
{
    const struct timeline_catalog *catalog = view->catalog;
    const struct timeline_device *device = &catalog->devices[index];
    if (catalog->process_count == 1)
        return xasprintf("GPU %u", device->number);
    return xasprintf("GPU %u of pid %u", device->number, catalog->processes[device->process].pid);
}

static char *describe_stake(const struct view *view, const struct finding *finding)
{
    autofree char *label = device_label(view, finding->device);
    uint64_t working_ns = gpu_working_ns(&view->profile->gpu->devices[finding->device]);
    return xasprintf("%s of the working time of %s",
                     format_percent(finding->stake_ns, working_ns).text, label);
}

void gpu_print_top_finding(const struct view *view)
{
    const struct gpu_report *report = view->profile->gpu;
    if (!report || !report->findings.count || view->options->gpu)
        return;
    autofree char *text = describe_finding(view, report->findings.items);
    autofree char *stake = describe_stake(view, report->findings.items);
    print_field(view->options->width, "Finding", "%s (%s, %s). --gpu says more", text,
                format_duration(report->findings.items->stake_ns).text, stake);
}

static void print_findings(const struct view *view)
{
    const struct gpu_report *report = view->profile->gpu;
    size_t width = view->options->width;
    print_title("Findings, with the time at stake");
    if (!report->findings.count)
        print_paragraph(width, "None: no known fault costs a device 5%% of its working time.");
    size_t count = MIN(report->findings.count, view_limit(view, USUAL_FINDINGS));
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &report->findings.items[i];
        autofree char *text = describe_finding(view, finding);
        autofree char *stake = describe_stake(view, finding);
        print_field(width, format_duration(finding->stake_ns).text, "%s (%s). %s", text, stake,
                    remedy_for(finding->fault));
    }
    print_hidden(report->findings.count - count);
}

static struct short_text format_moment(const struct view *view, uint64_t time_ns)
{
    return format_duration(time_ns - MIN(view->catalog->start_ns, time_ns));
}

static void print_time_split(size_t width, const struct gpu_device *device)
{
    uint64_t working_ns = gpu_working_ns(device);
    autofree char *parts = NULL;
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        append_phrase(&parts, "%s %s (%s)", activity_keys[i],
                      format_duration(device->busy_ns[i]).text,
                      format_percent(device->busy_ns[i], working_ns).text);
    print_field(width, "Working", "%s: %s, idle %s (%s)", format_duration(working_ns).text, parts,
                format_duration(device->idle_ns[PHASE_STEADY]).text,
                format_percent(device->idle_ns[PHASE_STEADY], working_ns).text);
    if (working_ns < device->to_ns - device->from_ns)
        print_field(width, "Also idle", "%s in start-up, %s after its last work",
                    format_duration(device->idle_ns[PHASE_STARTUP]).text,
                    format_duration(device->idle_ns[PHASE_TAIL]).text);
}

static void print_launch_figures(const struct view *view, const struct gpu_device *device)
{
    size_t width = view->options->width;
    const struct spread *latency = &device->latency_ns, *depth = &device->queue_depth;
    if (latency->count)
        print_field(width, "Latency", "%s from a launch to its start on the idle device (%s to %s)",
                    format_duration((uint64_t)(latency->sum / (double)latency->count)).text,
                    format_duration(latency->least).text, format_duration(latency->most).text);
    if (depth->count)
        print_field(width, "Queue",
                    "a launch found %.1f operations waiting ahead of it (at most %s)",
                    depth->sum / (double)depth->count, format_count(depth->most).text);
    const struct stretch *stretch = &device->launch_bound;
    vector_for_each (finding, &view->profile->gpu->findings)
        if (&view->profile->gpu->devices[finding->device] == device &&
            finding->fault == FAULT_LAUNCH_BOUND)
            print_field(width, "Stretch", "the longest launch-bound one has %s in %s, from %s",
                        format_counted(stretch->operations, "operation").text,
                        format_duration(stretch->to_ns - stretch->from_ns).text,
                        format_moment(view, stretch->from_ns).text);
}

static void print_transfers(const struct view *view, const struct gpu_device *device)
{
    size_t count = MIN(device->transfers.count, view_limit(view, USUAL_ROWS));
    for (size_t i = 0; i < count; i++) {
        const struct transfer *transfer = &device->transfers.items[i];
        double rate = (double)transfer->size_bytes * 1e9 / (double)transfer->total_ns;
        autofree char *name = shorten_text(view->catalog->names[transfer->name].text, NAME_WIDTH);
        print_field(view->options->width, i ? "" : "Copies", "%s%s: %s in %s, at %s a second", name,
                    transfer->is_pageable ? ", pageable" : "",
                    format_size(transfer->size_bytes).text,
                    format_counted(transfer->count, "operation").text,
                    format_size((uint64_t)MIN(rate, 0x1p60)).text);
    }
    print_hidden(device->transfers.count - count);
}

static void print_memory(const struct view *view, const struct memory_use *memory)
{
    static const char levels[] = "_.:-=+*#";
    if (!memory->is_known) {
        print_field(view->options->width, "Memory", "unknown: no allocation's size was recorded");
        return;
    }
    struct counted_text allocations = format_counted(memory->allocations, "allocation");
    print_field(view->options->width, "Memory", "peak of %s at %s, %s at the end (%s%s)",
                format_size(memory->peak_bytes).text, format_moment(view, memory->peak_ns).text,
                format_size(memory->end_bytes).text,
                memory->is_sensed ? "of all programs, by the GPU's sensor" : allocations.text,
                memory->is_partial ? "; partial, since recording paused or began late" : "");
    char chart[MEMORY_STEPS + 1] = "";
    for (size_t i = 0; i < MEMORY_STEPS; i++) {
        double share = (double)memory->step_bytes[i] / (double)MAX(memory->peak_bytes, 1);
        chart[i] = levels[memory->step_bytes[i] ? 1 + (size_t)(share * (sizeof(levels) - 3)) : 0];
    }
    print_field(view->options->width, "", "%s", chart);
}

static void print_causes(const struct view *view, const struct gpu_device *device, enum phase phase)
{
    static const struct {
        const char *title;
        size_t usual_rows;
    } phases[PHASE_COUNT] = {
        [PHASE_STEADY] = { "Why it was idle while working", 10 },
        [PHASE_STARTUP] = { "Why it was idle in start-up", 3 },
        [PHASE_TAIL] = { "Why it was idle after its last work", 3 },
    };
    size_t count = 0, limit = view_limit(view, phases[phase].usual_rows);
    vector_for_each (cause, &device->causes) {
        if (cause->phase != phase || count++ >= limit)
            continue;
        if (count == 1)
            print_title(phases[phase].title);
        autofree char *text = describe_cause(view, cause->cause, cause->name);
        autofree char *line = shorten_text(
            text, view->options->full_names ? SIZE_MAX : view->options->width - TIME_COLUMNS);
        printf("%8s  %6s  %s\n", format_duration(cause->idle_ns).text,
               format_percent(cause->idle_ns, device->idle_ns[phase]).text, line);
    }
    print_hidden(count - MIN(count, limit));
}

static void print_device(const struct view *view, size_t index)
{
    const struct gpu_device *device = &view->profile->gpu->devices[index];
    autofree char *label = device_label(view, index);
    autofree char *name = shorten_text(view->catalog->devices[index].name, NAME_WIDTH);
    putchar('\n');
    print_paragraph(view->options->width, "%s: %s", label, name);
    print_time_split(view->options->width, device);
    print_launch_figures(view, device);
    print_transfers(view, device);
    print_memory(view, &device->memory);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        print_causes(view, device, phase);
}

static struct short_text format_cell(uint64_t ns)
{
    return ns ? format_duration(ns) : (struct short_text){ "-" };
}

static void print_launchers(const struct view *view, enum name_kind kind, const char *title)
{
    const struct gpu_report *report = view->profile->gpu;
    cleanup(name_list_deinit) struct name_list names = list_launchers(view, kind, USUAL_ROWS);
    if (!names.count)
        return;
    size_t name_width = 0, place_width = 0;
    for (size_t i = 0; i < names.count; i++) {
        const struct name *name = &view->catalog->names[names.items[i]];
        name_width = MAX(name_width, strnlen(name->text, NAME_WIDTH));
        place_width = MAX(place_width, measure_place(name));
    }
    print_title(title);
    printf("%8s  %6s  %8s  %8s  %8s  Name\n", "Kernels", "%", "Self", "Copies", "Idle");
    for (size_t i = 0; i < names.count; i++) {
        const struct launcher *launcher = &report->launchers[names.items[i]];
        size_t used = (size_t)printf(
            "%8s  %6s  %8s  %8s  %8s  ", format_cell(launcher->total.kernel_ns).text,
            format_percent(launcher->total.kernel_ns, report->all.kernel_ns).text,
            format_cell(launcher->self.kernel_ns).text, format_cell(launcher->total.copy_ns).text,
            format_cell(launcher->total.idle_ns).text);
        print_name(view, used, names.items[i], "", used + name_width, place_width);
    }
    print_hidden(names.hidden);
}

static void print_caveats(const struct view *view)
{
    const struct gpu_report *report = view->profile->gpu;
    size_t width = view->options->width;
    if (report->sampled.kernel_ns || report->unattributed.kernel_ns || report->is_estimate)
        putchar('\n');
    if (report->sampled.kernel_ns)
        print_paragraph(width, "The functions behind %s of kernel time are estimated from samples.",
                        format_percent(report->sampled.kernel_ns, report->all.kernel_ns).text);
    if (report->unattributed.kernel_ns)
        print_paragraph(width,
                        "%s of kernel time was launched outside any known function or range. Add "
                        "ranges, record with --python, or rebuild with $(ticktrail flags).",
                        format_percent(report->unattributed.kernel_ns, report->all.kernel_ns).text);
    if (report->is_estimate)
        print_paragraph(width, "Some of these figures are estimates: work came far out of order, "
                               "or had too many different callers. A shorter window may be exact.");
}

void gpu_print_text(const struct view *view)
{
    const struct gpu_report *report = view->profile->gpu;
    if (!report->all.kernels && !report->all.copies) {
        putchar('\n');
        print_paragraph(view->options->width,
                        "--gpu is for kernels and copies, and there are none here.%s",
                        view->profile->catalog->device_count
                            ? " Work often runs after the range that launched it has ended: "
                              "without filters, the report has each range's work."
                            : "");
        return;
    }
    print_findings(view);
    size_t count = 0, limit = MAX(view_limit(view, USUAL_DEVICES), USUAL_DEVICES);
    for (size_t i = 0; i < report->device_count; i++)
        if (report->devices[i].operations && count++ < limit)
            print_device(view, i);
    if (count > limit)
        printf("\n%s more devices: --limit all shows them\n", format_count(count - limit).text);
    print_launchers(view, NAME_FUNCTION, "Device time by the function that launched it");
    print_launchers(view, NAME_RANGE, "Device time by the range that launched it");
    print_caveats(view);
}
