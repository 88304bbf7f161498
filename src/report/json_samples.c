// docs/report.md describes every key. Scripts depend on them: add, but never rename.
#include "report/json_samples.h"

#include "report/sample_view.h"
#include "report/tree_rows.h"

static void set_count(json_t *row, const char *key, uint64_t count)
{
    json_object_set_new(row, key, json_count(count));
}

static void set_weight(json_t *row, const struct sample_weight *weight)
{
    set_count(row, "self", weight->self);
    set_count(row, "total", weight->total);
    set_count(row, "self_ns", weight->self_ns);
    set_count(row, "total_ns", weight->total_ns);
}

static json_t *json_function(uint32_t index, const struct name *name, bool is_inlined)
{
    return json_pack("{so so so so so sb}", "name", json_text(name->text), "name_id",
                     json_count(index), "file", json_text(name->file), "line",
                     json_count(name->line), "module", json_text(name->module), "inlined",
                     is_inlined);
}

static json_t *json_frame(const struct view *view, const struct sample_frame *frame)
{
    struct name name = name_at_frame(view, frame);
    return json_function(frame->name, &name, frame->is_inlined);
}

void set_thread_samples(json_t *row, const struct sampled_thread *thread)
{
    set_count(row, "samples", thread->samples);
    set_count(row, "running_ns", thread->time.running_ns);
    set_count(row, "queued_ns", thread->time.queued_ns);
    set_count(row, "blocked_ns", thread->time.blocked_ns);
}

static void write_flat(struct json_writer *writer, const struct view *sampled)
{
    const struct sample_profile *samples = &sampled->profile->samples;
    json_t *sampling = json_object();
    set_count(sampling, "samples", samples->count);
    set_count(sampling, "whole", samples->whole);
    set_count(sampling, "kernel", samples->in_kernel);
    set_count(sampling, "total_ns", samples->running_ns);
    write_member(writer, "sampling", sampling);

    cleanup(name_list_deinit) struct name_list names =
        view_names(sampled, NAME_FUNCTION, SORT_SELF, NO_LIMIT);
    begin_list(writer, "samples");
    for (size_t i = 0; i < names.count; i++) {
        uint32_t name = names.items[i];
        json_t *row =
            json_function(name, &sampled->catalog->names[name], !samples->names[name].was_called);
        set_weight(row, &samples->names[name].weight);
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_tree(struct json_writer *writer, const struct view *sampled)
{
    cleanup(tree_rows_deinit) struct tree_rows tree =
        tree_rows_of(sampled, PATH_CALLS, NO_LIMIT, false);
    begin_list(writer, "sample_tree");
    vector_for_each (tree_row, &tree.rows) {
        const struct sample_node *node = sample_node_of(sampled, tree_row->path);
        json_t *row = json_function(node->frame.name, &sampled->catalog->names[node->frame.name],
                                    node->frame.is_inlined);
        json_object_set_new(row, "parent", json_index(tree_row->parent));
        set_count(row, "depth", tree_row->depth);
        set_weight(row, &node->weight);
        write_row(writer, row);
    }
    end_list(writer);
    write_member(writer, "sample_tree_complete",
                 json_boolean(!sampled->profile->samples.tree.is_cut));
}

static void write_arcs(struct json_writer *writer, const struct view *sampled)
{
    const struct name *names = sampled->catalog->names;
    cleanup(name_list_deinit) struct name_list arcs = view_sampled_arcs(sampled);
    begin_list(writer, "sample_arcs");
    for (size_t i = 0; i < arcs.count; i++) {
        const struct sampled_arc *arc = &sampled->profile->samples.arcs.items[arcs.items[i]];
        json_t *row = json_pack("{so so}", "caller", json_text(names[arc->caller].text), "callee",
                                json_text(names[arc->callee].text));
        set_weight(row, &arc->weight);
        set_count(row, "caller_id", arc->caller);
        set_count(row, "callee_id", arc->callee);
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_lines(struct json_writer *writer, const struct view *view)
{
    cleanup(name_list_deinit) struct name_list lines = view_lines(view, NO_LIMIT);
    begin_list(writer, "lines");
    for (size_t i = 0; i < lines.count; i++) {
        const struct sampled_line *line = &view->profile->samples.lines.items[lines.items[i]];
        json_t *row = json_frame(view, &line->frame);
        set_weight(row, &line->weight);
        write_row(writer, row);
    }
    end_list(writer);
}

static void write_owner(struct json_writer *members, const struct timeline_catalog *catalog,
                        uint32_t index)
{
    const struct timeline_thread *thread = &catalog->threads[index];
    write_member(members, "pid", json_count(catalog->processes[thread->process].pid));
    write_member(members, "tid", json_count(thread->tid));
    write_member(members, "thread", json_text(thread->name));
}

static void write_frames(struct json_writer *members, const struct view *view,
                         const struct kept_sample *kept)
{
    write_member(members, "whole", json_boolean(!(kept->flags & SAMPLE_CUT)));
    begin_list(members, "frames");
    vector_for_each (frame, &kept->frames)
        write_row(members, json_frame(view, frame));
    end_list(members);
}

static void write_wait(struct json_writer *writer, const struct view *view,
                       const struct wait_site *site)
{
    bool has_caller = site->caller.name != TIMELINE_NONE;
    struct name caller =
        has_caller ? name_at_frame(view, &site->caller) : (struct name){ .file = "", .module = "" };
    struct json_writer members = begin_row(writer);
    write_member(&members, "name", json_text(view->catalog->names[site->call].text));
    write_member(&members, "name_id", json_count(site->call));
    write_member(&members, "caller", has_caller ? json_text(caller.text) : json_null());
    write_member(&members, "caller_id", json_index(site->caller.name));
    write_member(&members, "file", json_text(caller.file));
    write_member(&members, "line", json_count(caller.line));
    write_member(&members, "module", json_text(caller.module));
    write_owner(&members, view->catalog, site->longest.thread);
    write_member(&members, "count", json_count(site->count));
    write_member(&members, "total_ns", json_count(site->total_ns));
    write_member(&members, "longest_ns", json_count(site->longest_ns));
    write_member(&members, "unfinished", json_count(site->unfinished));
    write_member(&members, "object", json_count(site->longest.object));
    if (view->options->waits)
        write_frames(&members, view, &site->longest);
    end_object(&members);
}

static void write_waits(struct json_writer *writer, const struct view *view)
{
    const struct sample_profile *samples = &view->profile->samples;
    cleanup(name_list_deinit) struct name_list waits =
        view_waits(view, samples->waits.items, samples->waits.count, NO_LIMIT);
    begin_list(writer, "waits");
    for (size_t i = 0; i < waits.count; i++)
        write_wait(writer, view, &samples->waits.items[waits.items[i]]);
    end_list(writer);
}

static void write_stacks(struct json_writer *writer, const struct view *view)
{
    cleanup(name_list_deinit) struct name_list threads = view_sampled_stacks(view);
    begin_list(writer, "sampled_stacks");
    for (size_t i = 0; i < threads.count; i++) {
        const struct kept_sample *kept = &view->profile->samples.threads[threads.items[i]].last;
        struct json_writer members = begin_row(writer);
        write_member(&members, "kind", json_string(kept_sample_kind_key(kept)));
        write_owner(&members, view->catalog, kept->thread);
        write_member(&members, "age_ns", json_count(kept_sample_age_ns(view, kept)));
        if (kept->kind == SAMPLE_WAITING)
            write_member(&members, "object", json_count(kept->object));
        write_frames(&members, view, kept);
        end_object(&members);
    }
    end_list(writer);
}

void write_samples(struct json_writer *writer, const struct view *view)
{
    cleanup(sample_view_deinit) struct view sampled = sample_view_of(view);
    write_flat(writer, &sampled);
    write_waits(writer, view);
    if (view->options->tree)
        write_tree(writer, &sampled);
    if (view->options->graph)
        write_arcs(writer, &sampled);
    if (view->options->lines)
        write_lines(writer, view);
    if (view->options->stacks)
        write_stacks(writer, view);
}
