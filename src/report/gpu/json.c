// docs/gpu-report.md describes every key. Scripts depend on them: add, but never rename.
#include "report/gpu/wording.h"

static void set_count(json_t *row, const char *key, uint64_t count)
{
    json_object_set_new(row, key, json_count(count));
}

static json_t *json_name(const struct view *view, uint32_t name)
{
    return name == TIMELINE_NONE ? json_null() : json_text(view->catalog->names[name].text);
}

static json_t *json_moment(const struct view *view, uint64_t time_ns)
{
    return json_count(time_ns > view->catalog->start_ns ? time_ns - view->catalog->start_ns : 0);
}

static json_t *json_cost(const struct gpu_cost *cost)
{
    return json_pack("{so so so so}", "kernels", json_count(cost->kernels), "kernel_ns",
                     json_count(cost->kernel_ns), "copies", json_count(cost->copies), "copy_ns",
                     json_count(cost->copy_ns));
}

static json_t *json_launcher_cost(const struct gpu_cost *cost)
{
    json_t *object = json_cost(cost);
    set_count(object, "idle_ns", cost->idle_ns);
    return object;
}

static void write_launchers(struct json_writer *writer, const struct view *view, const char *key,
                            enum name_kind kind)
{
    cleanup(name_list_deinit) struct name_list names = list_launchers(view, kind, NO_LIMIT);
    begin_list(writer, key);
    for (size_t i = 0; i < names.count; i++) {
        const struct name *name = &view->catalog->names[names.items[i]];
        const struct launcher *launcher = &view->profile->gpu->launchers[names.items[i]];
        json_t *row =
            json_pack("{so so so so}", "name", json_text(name->text), "name_id",
                      json_count(names.items[i]), "self", json_launcher_cost(&launcher->self),
                      "total", json_launcher_cost(&launcher->total));
        if (kind == NAME_FUNCTION) {
            json_object_set_new(row, "file", json_text(name->file));
            set_count(row, "line", name->line);
            json_object_set_new(row, "module", json_text(name->module));
        }
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_findings(struct json_writer *writer, const struct view *view)
{
    begin_list(writer, "findings");
    vector_for_each (finding, &view->profile->gpu->findings) {
        const struct timeline_device *device = &view->catalog->devices[finding->device];
        autofree char *text = describe_finding(view, finding);
        // clang-format off
        write_row(writer, json_pack(
            "{ss so so so so so so so ss}",
            "kind", fault_keys[finding->fault],
            "stake_ns", json_count(finding->stake_ns),
            "count", json_count(finding->count),
            "name", json_name(view, finding->name),
            "caller", json_name(view, finding->caller),
            "pid", json_count(view->catalog->processes[device->process].pid),
            "device", json_count(device->number),
            "text", json_text(text),
            "remedy", remedy_for(finding->fault)));
        // clang-format on
    }
    end_list(writer);
}

static json_t *json_spread(const struct spread *spread)
{
    if (!spread->count)
        return json_null();
    return json_pack("{so so sf so}", "count", json_count(spread->count), "min",
                     json_count(spread->least), "mean", spread->sum / (double)spread->count, "max",
                     json_count(spread->most));
}

static json_t *json_stretch(const struct view *view, const struct stretch *stretch)
{
    if (!stretch->operations)
        return json_null();
    return json_pack("{so so so}", "from_ns", json_moment(view, stretch->from_ns), "to_ns",
                     json_moment(view, stretch->to_ns), "operations",
                     json_count(stretch->operations));
}

static json_t *json_memory(const struct view *view, const struct memory_use *memory)
{
    if (!memory->is_known)
        return json_null();
    json_t *steps = json_array();
    for (size_t i = 0; i < MEMORY_STEPS; i++)
        json_array_append_new(steps, json_count(memory->step_bytes[i]));
    return json_pack("{ss sb so so so so so}", "source",
                     memory->is_sensed ? "sensor" : "allocations", "partial", memory->is_partial,
                     "allocations", json_count(memory->allocations), "peak_bytes",
                     json_count(memory->peak_bytes), "peak_ns", json_moment(view, memory->peak_ns),
                     "end_bytes", json_count(memory->end_bytes), "bytes_over_time", steps);
}

static void write_times(struct json_writer *writer, const struct view *view,
                        const struct gpu_device *device)
{
    write_member(writer, "from_ns", json_moment(view, device->from_ns));
    write_member(writer, "to_ns", json_moment(view, device->to_ns));
    for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
        autofree char *key = xasprintf("%s_ns", activity_keys[i]);
        write_member(writer, key, json_count(device->busy_ns[i]));
    }
    json_t *phases = json_object();
    uint64_t idle_ns = 0;
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        set_count(phases, phase_keys[i], device->idle_ns[i]);
        idle_ns += device->idle_ns[i];
    }
    write_member(writer, "idle_ns", json_count(idle_ns));
    write_member(writer, "idle_ns_by_phase", phases);
}

static void write_device(struct json_writer *list, const struct view *view, size_t index)
{
    const struct gpu_device *device = &view->profile->gpu->devices[index];
    const struct timeline_device *entry = &view->catalog->devices[index];
    struct json_writer writer = begin_row(list);
    write_member(&writer, "number", json_count(entry->number));
    write_member(&writer, "pid", json_count(view->catalog->processes[entry->process].pid));
    write_member(&writer, "name", json_text(entry->name));
    write_member(&writer, "operations", json_count(device->operations));
    write_times(&writer, view, device);
    write_member(&writer, "launch_latency_ns", json_spread(&device->latency_ns));
    write_member(&writer, "queue_depth", json_spread(&device->queue_depth));
    write_member(&writer, "launch_bound_stretch", json_stretch(view, &device->launch_bound));
    write_member(&writer, "memory", json_memory(view, &device->memory));
    begin_list(&writer, "idle_causes");
    vector_for_each (cause, &device->causes)
        write_row(&writer, json_pack("{ss ss so so}", "phase", phase_keys[cause->phase], "kind",
                                     cause_keys[cause->cause], "name", json_name(view, cause->name),
                                     "idle_ns", json_count(cause->idle_ns)));
    end_list(&writer);
    begin_list(&writer, "copies");
    vector_for_each (transfer, &device->transfers)
        write_row(&writer,
                  json_pack("{so sb so so so}", "name", json_name(view, transfer->name), "pageable",
                            transfer->is_pageable, "calls", json_count(transfer->count), "bytes",
                            json_count(transfer->size_bytes), "total_ns",
                            json_count(transfer->total_ns)));
    end_list(&writer);
    end_object(&writer);
}

void gpu_write_json(struct json_writer *parent, const struct view *view)
{
    const struct gpu_report *report = view->profile->gpu;
    struct json_writer writer = begin_object(parent, "gpu");
    write_member(&writer, "exact", json_boolean(!report->is_estimate));
    write_findings(&writer, view);
    begin_list(&writer, "devices");
    for (size_t i = 0; i < report->device_count; i++)
        if (report->devices[i].operations)
            write_device(&writer, view, i);
    end_list(&writer);
    write_member(&writer, "total", json_cost(&report->all));
    write_member(&writer, "sampled", json_cost(&report->sampled));
    write_member(&writer, "unattributed", json_cost(&report->unattributed));
    write_launchers(&writer, view, "functions", NAME_FUNCTION);
    write_launchers(&writer, view, "ranges", NAME_RANGE);
    end_object(&writer);
}
