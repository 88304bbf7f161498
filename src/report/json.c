// docs/report.md describes every key. Scripts depend on them: add, but never rename.
#include "report/clock_facts.h"
#include "report/gpu/gpu.h"
#include "report/inspect/inspect.h"
#include "report/job/views.h"
#include "report/json_samples.h"
#include "report/json_writer.h"
#include "report/keys.h"
#include "report/report.h"
#include "report/stragglers/output.h"
#include "report/tree_rows.h"

static void set_count(json_t *row, const char *key, uint64_t count)
{
    json_object_set_new(row, key, json_count(count));
}

static json_t *json_name(const struct view *view, uint32_t name)
{
    return json_pack("{so so}", "name", json_text(view->catalog->names[name].text), "name_id",
                     json_count(name));
}

static void set_kind(const struct view *view, json_t *row, uint32_t name)
{
    json_object_set_new(row, "kind", json_string(name_kind_key(view->catalog->names[name].kind)));
}

static void set_totals(json_t *row, const struct totals *totals)
{
    set_count(row, "calls", totals->calls);
    set_count(row, "total_ns", totals->total_ns);
    set_count(row, "self_ns", totals->self_ns);
    set_count(row, "unfinished", totals->unfinished);
}

static void set_timing(const struct view *view, json_t *row, uint32_t name, bool in_tree)
{
    if (view->catalog->names[name].kind != NAME_FUNCTION)
        return;
    struct exactness exact = exactness_of(view->profile, name, in_tree);
    json_object_set_new(row, "hooks", json_string(timing_key(view->catalog, name)));
    json_object_set_new(row, "calls_exact", json_boolean(exact.calls));
    json_object_set_new(row, "times_exact", json_boolean(exact.times));
}

static void set_place(json_t *row, const struct name *name)
{
    if (name->kind != NAME_FUNCTION)
        return;
    json_object_set_new(row, "file", json_text(name->file));
    set_count(row, "line", name->line);
    json_object_set_new(row, "module", json_text(name->module));
}

static void write_section(struct json_writer *writer, const struct view *view,
                          const struct section *section)
{
    cleanup(name_list_deinit) struct name_list names =
        view_names(view, section->kind, section->sort, NO_LIMIT);
    begin_list(writer, section->key);
    for (size_t i = 0; i < names.count; i++) {
        const struct totals *totals = &view->profile->names[names.items[i]];
        json_t *row = json_name(view, names.items[i]);
        set_totals(row, totals);
        set_timing(view, row, names.items[i], false);
        set_place(row, &view->catalog->names[names.items[i]]);
        if (section->kind == NAME_COPY)
            set_count(row, "bytes", totals->size_bytes);
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_instants(struct json_writer *writer, const struct view *view, const char *key,
                           enum name_kind kind)
{
    cleanup(name_list_deinit) struct name_list names = view_names(view, kind, SORT_CALLS, NO_LIMIT);
    begin_list(writer, key);
    for (size_t i = 0; i < names.count; i++) {
        json_t *row = json_name(view, names.items[i]);
        set_count(row, "calls", view->profile->names[names.items[i]].calls);
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_arcs(struct json_writer *writer, const struct view *view)
{
    size_t count;
    autofree struct arc *arcs = view_arcs(view, &count);
    begin_list(writer, "arcs");
    for (size_t i = 0; i < count; i++) {
        json_t *row =
            json_pack("{so so}", "caller", json_text(view->catalog->names[arcs[i].caller].text),
                      "callee", json_text(view->catalog->names[arcs[i].callee].text));
        set_totals(row, &arcs[i].totals);
        set_timing(view, row, arcs[i].callee, false);
        set_count(row, "caller_id", arcs[i].caller);
        set_count(row, "callee_id", arcs[i].callee);
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_tree(struct json_writer *writer, const struct view *view, const char *key,
                       uint32_t root)
{
    cleanup(tree_rows_deinit) struct tree_rows tree = tree_rows_of(view, root, NO_LIMIT, false);
    begin_list(writer, key);
    vector_for_each (node, &tree.rows) {
        uint32_t name = view->profile->paths.paths.items[node->path].name;
        struct totals totals = tree_row_totals(view, node);
        json_t *row = json_name(view, name);
        set_kind(view, row, name);
        json_object_set_new(row, "parent", json_index(node->parent));
        set_count(row, "depth", node->depth);
        set_totals(row, &totals);
        set_timing(view, row, name, true);
        write_row(writer, row);
    }
    end_list(writer);
}

// A stack may be far deeper than a row should be, so the frames have a list of their own.
static void write_stack(struct json_writer *writer, const struct view *view,
                        const struct open_stack *stack)
{
    const struct timeline_catalog *catalog = view->catalog;
    struct json_writer members = begin_row(writer);
    write_member(&members, "kind", json_string(open_stack_kind_key(stack)));
    write_member(&members, "pid", json_count(open_stack_process(catalog, stack)->pid));
    if (open_stack_process(catalog, stack)->has_rank)
        write_member(&members, "rank", json_count(open_stack_process(catalog, stack)->rank));
    if (stack->kind == OPEN_STREAM)
        write_member(&members, "device", json_count(catalog->devices[stack->owner].number));
    else
        write_member(&members, "tid", json_count(catalog->threads[stack->owner].tid));
    write_member(&members, "number", json_count(stack->number));
    if (stack->domain != TIMELINE_NONE)
        write_member(&members, "domain", json_text(catalog->names[stack->domain].text));
    begin_list(&members, "frames");
    vector_for_each (frame, &stack->frames) {
        json_t *row = json_name(view, frame->name);
        set_kind(view, row, frame->name);
        set_count(row, "open_ns", frame->end_ns - frame->start_ns);
        write_row(&members, row);
    }
    end_list(&members);
    end_object(&members);
}

static void write_usage(struct json_writer *writer, const struct profile *profile)
{
    const struct timeline_catalog *catalog = profile->catalog;
    begin_list(writer, "threads");
    for (size_t i = 0; i < catalog->thread_count; i++) {
        if (profile->selection.threads && !profile->selection.threads[i])
            continue;
        json_t *row = json_thread(catalog, i);
        set_count(row, "time_ns", profile->threads[i].time_ns);
        set_count(row, "overhead_ns", profile->threads[i].overhead_ns);
        set_thread_samples(row, &profile->samples.threads[i]);
        write_row(writer, row);
    }
    end_list(writer);
    begin_list(writer, "devices");
    for (size_t i = 0; i < catalog->device_count; i++) {
        json_t *row = json_device(catalog, i);
        set_count(row, "operations", profile->devices[i].operations);
        set_count(row, "busy_ns", profile->devices[i].busy.total_ns);
        json_object_set_new(row, "busy_exact", json_boolean(!profile->devices[i].busy.is_estimate));
        write_row(writer, row);
    }
    end_list(writer);

    json_t *overhead = json_object();
    set_count(overhead, "total_ns", profile->overhead.total_ns);
    set_count(overhead, "thread_ns", profile->overhead.thread_ns);
    set_count(overhead, "hooks", profile->overhead.events);
    set_count(overhead, "hook_cost_ps", profile->overhead.event_cost_ps);
    set_count(overhead, "stall_ns", profile->overhead.stall_ns);
    write_member(writer, "overhead", overhead);
}

static json_t *json_repairs(const struct profile *profile)
{
    json_t *kinds = json_object();
    for (size_t i = 0; i < REPAIR_KIND_COUNT; i++) {
        const struct repair_count *repairs = &profile->repairs[i];
        json_t *largest = repairs->count
                              ? json_text(profile->catalog->names[repairs->largest_name].text)
                              : json_null();
        json_object_set_new(kinds, repair_kind_key(i),
                            json_pack("{so so so}", "count", json_count(repairs->count),
                                      "largest_ns", json_count(repairs->largest_ns), "largest_name",
                                      largest));
    }
    return kinds;
}

void report_json(const struct view *view)
{
    const struct profile *profile = view->profile;
    struct json_writer writer = { 0 };
    write_catalog(&writer, view->catalog, profile->is_complete);
    write_clocks(&writer, view->catalog);
    write_member(&writer, "from_ns", json_count(profile->from_ns - view->catalog->start_ns));
    write_member(&writer, "to_ns", json_count(profile->to_ns - view->catalog->start_ns));
    write_usage(&writer, profile);
    write_resources(&writer, &profile->resources);
    write_member(&writer, "repairs", json_repairs(profile));
    for (size_t i = 0; i < TIMED_SECTION_COUNT; i++)
        write_section(&writer, view, &sections[i]);
    write_instants(&writer, view, "marks", NAME_MARK);
    write_instants(&writer, view, "counters", NAME_COUNTER);
    write_arcs(&writer, view);
    write_samples(&writer, view);
    job_write_json(&writer, view->catalog, view);
    if (view->options->gpu)
        gpu_write_json(&writer, view);
    if (profile->inspect)
        inspect_write_json(profile->inspect, &writer);
    if (view->options->stragglers)
        write_stragglers(&writer, view);
    if (view->options->tree) {
        write_member(&writer, "tree_complete", json_boolean(!profile->paths.is_cut));
        write_tree(&writer, view, "tree", PATH_CALLS);
        write_tree(&writer, view, "range_tree", PATH_RANGES);
    }
    if (view->options->stacks) {
        begin_list(&writer, "stacks");
        vector_for_each (stack, &profile->end.stacks)
            if (view_shows_stack(view, stack))
                write_stack(&writer, view, stack);
        end_list(&writer);
    }
    end_object(&writer);
}
