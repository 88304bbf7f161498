// RFC 4180. docs/report.md describes the columns. Scripts depend on them: add at the end only.
#include "base/text.h"
#include "report/csv_cell.h"
#include "report/gpu/gpu.h"
#include "report/job/places.h"
#include "report/job/views.h"
#include "report/report.h"
#include "report/sample_view.h"
#include "report/tree_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct csv {
    const struct view *view;
    char *(*make_safe)(const char *text);
};

static void put_text_cell(const struct csv *csv, const char *raw, const char *after)
{
    autofree char *text = csv->make_safe(raw);
    byte_buffer cell = { 0 };
    csv_append_cell(&cell, text);
    put_text(&cell, after);
    fputs((const char *)cell.items, stdout);
    vector_deinit(&cell);
}

void csv_put_text(const char *raw, const char *after)
{
    struct csv csv = { .make_safe = isatty(STDOUT_FILENO) ? text_for_terminal : text_as_utf8 };
    put_text_cell(&csv, raw, after);
}

static void put_name(const struct csv *csv, uint32_t name)
{
    printf("%s,", name_kind_key(csv->view->catalog->names[name].kind));
    put_text_cell(csv, csv->view->catalog->names[name].text, ",");
}

static void put_totals(const struct totals *totals, const char *after)
{
    printf("%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "%s", totals->calls, totals->total_ns,
           totals->self_ns, totals->unfinished, after);
}

static void put_place(const struct csv *csv, const struct name *name, const char *after)
{
    put_text_cell(csv, name->file, ",");
    printf("%u,", name->line);
    put_text_cell(csv, name->module, after);
}

// The last columns of a table that may hold either calls or samples.
static void end_with_samples(const struct sample_weight *weight, const char *after)
{
    printf("%" PRIu64 ",%" PRIu64 "%s", weight ? weight->self : 0, weight ? weight->total : 0,
           after);
}

// The same, and then how far a function's figures can be trusted.
static void end_row(const struct csv *csv, const struct sample_weight *weight, uint32_t name,
                    bool in_tree)
{
    if (weight || csv->view->catalog->names[name].kind != NAME_FUNCTION) {
        end_with_samples(weight, ",,,\r\n");
        return;
    }
    struct exactness exact = exactness_of(csv->view->profile, name, in_tree);
    printf("0,0,%s,%d,%d\r\n", timing_key(csv->view->catalog, name), exact.calls, exact.times);
}

static void put_sampled(const struct csv *csv, uint32_t name, const struct sample_weight *weight)
{
    fputs("sample,", stdout);
    put_text_cell(csv, csv->view->catalog->names[name].text, ",");
    struct totals totals = totals_of_weight(weight, 0);
    put_totals(&totals, ",");
}

static void put_sampled_flat(const struct csv *csv)
{
    cleanup(sample_view_deinit) struct view sampled = sample_view_of(csv->view);
    cleanup(name_list_deinit) struct name_list names =
        view_names(&sampled, NAME_FUNCTION, SORT_SELF, NO_LIMIT);
    for (size_t i = 0; i < names.count; i++) {
        const struct sample_weight *weight = &sampled.profile->samples.names[names.items[i]].weight;
        put_sampled(csv, names.items[i], weight);
        fputs("0,", stdout);
        put_place(csv, &sampled.catalog->names[names.items[i]], ",");
        end_row(csv, weight, names.items[i], false);
    }
}

static void put_flat(const struct csv *csv)
{
    fputs("kind,name,calls,total_ns,self_ns,unfinished,bytes,file,line,module,"
          "self_samples,total_samples,hooks,calls_exact,times_exact\r\n",
          stdout);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (sections[i].kind == NAME_FUNCTION && view_prefers_samples(csv->view)) {
            put_sampled_flat(csv);
            continue;
        }
        cleanup(name_list_deinit) struct name_list names =
            view_names(csv->view, sections[i].kind, sections[i].sort, NO_LIMIT);
        for (size_t j = 0; j < names.count; j++) {
            const struct totals *totals = &csv->view->profile->names[names.items[j]];
            put_name(csv, names.items[j]);
            put_totals(totals, ",");
            printf("%" PRIu64 ",", totals->size_bytes);
            put_place(csv, &csv->view->catalog->names[names.items[j]], ",");
            end_row(csv, NULL, names.items[j], false);
        }
    }
}

// Numbers the nodes from `first`, and returns the next number.
static size_t put_tree(const struct csv *csv, const struct view *view, uint32_t root, size_t first)
{
    cleanup(tree_rows_deinit) struct tree_rows tree = tree_rows_of(view, root, NO_LIMIT, false);
    for (size_t i = 0; i < tree.rows.count; i++) {
        const struct tree_row *row = &tree.rows.items[i];
        uint32_t name = view->figures.paths[row->path].name;
        if (row->parent == TIMELINE_NONE)
            printf("%zu,,0,", first + i);
        else
            printf("%zu,%zu,%u,", first + i, first + row->parent, row->depth);
        const struct sample_weight *weight =
            view->figures.are_sampled ? &sample_node_of(view, row->path)->weight : NULL;
        if (weight) {
            put_sampled(csv, name, weight);
        } else {
            struct totals totals = tree_row_totals(view, row);
            put_name(csv, name);
            put_totals(&totals, ",");
        }
        put_place(csv, &view->catalog->names[name], ",");
        end_row(csv, weight, name, true);
    }
    return first + tree.rows.count;
}

static void put_trees(const struct csv *csv)
{
    fputs("node,parent,depth,kind,name,calls,total_ns,self_ns,unfinished,file,line,module,"
          "self_samples,total_samples,hooks,calls_exact,times_exact\r\n",
          stdout);
    cleanup(sample_view_deinit) struct view sampled = sample_view_of(csv->view);
    size_t next =
        put_tree(csv, view_prefers_sampled_tree(csv->view) ? &sampled : csv->view, PATH_CALLS, 0);
    put_tree(csv, csv->view, PATH_RANGES, next);
}

static void put_arc(const struct csv *csv, const struct arc *arc,
                    const struct sample_weight *weight)
{
    put_text_cell(csv, csv->view->catalog->names[arc->caller].text, ",");
    put_text_cell(csv, csv->view->catalog->names[arc->callee].text, ",");
    struct totals totals = weight ? totals_of_weight(weight, 0) : arc->totals;
    put_totals(&totals, ",");
    end_row(csv, weight, arc->callee, false);
}

static void put_arcs(const struct csv *csv)
{
    fputs("caller,callee,calls,total_ns,self_ns,unfinished,self_samples,total_samples,"
          "hooks,calls_exact,times_exact\r\n",
          stdout);
    if (view_prefers_samples(csv->view)) {
        cleanup(sample_view_deinit) struct view sampled = sample_view_of(csv->view);
        cleanup(name_list_deinit) struct name_list arcs = view_sampled_arcs(&sampled);
        for (size_t i = 0; i < arcs.count; i++)
            put_arc(csv, &sampled.figures.arcs[arcs.items[i]],
                    &sampled.profile->samples.arcs.items[arcs.items[i]].weight);
        return;
    }
    size_t count;
    autofree struct arc *arcs = view_arcs(csv->view, &count);
    for (size_t i = 0; i < count; i++)
        put_arc(csv, &arcs[i], NULL);
}

static void put_lines(const struct csv *csv)
{
    fputs("name,file,line,module,total_ns,self_ns,self_samples,total_samples\r\n", stdout);
    cleanup(name_list_deinit) struct name_list lines = view_lines(csv->view, NO_LIMIT);
    for (size_t i = 0; i < lines.count; i++) {
        const struct sampled_line *line = &csv->view->profile->samples.lines.items[lines.items[i]];
        struct name name = name_at_frame(csv->view, &line->frame);
        put_text_cell(csv, name.text, ",");
        put_place(csv, &name, ",");
        printf("%" PRIu64 ",%" PRIu64 ",", line->weight.total_ns, line->weight.self_ns);
        end_with_samples(&line->weight, "\r\n");
    }
}

static void put_waits(const struct csv *csv)
{
    const struct timeline_catalog *catalog = csv->view->catalog;
    const struct sample_profile *samples = &csv->view->profile->samples;
    fputs("name,caller,pid,tid,count,total_ns,longest_ns,unfinished,file,line,module\r\n", stdout);
    cleanup(name_list_deinit) struct name_list waits =
        view_waits(csv->view, samples->waits.items, samples->waits.count, NO_LIMIT);
    for (size_t i = 0; i < waits.count; i++) {
        const struct wait_site *site = &samples->waits.items[waits.items[i]];
        const struct timeline_thread *thread = &catalog->threads[site->longest.thread];
        struct name caller = name_at_frame(csv->view, &site->caller);
        put_text_cell(csv, catalog->names[site->call].text, ",");
        put_text_cell(csv, caller.text, ",");
        printf("%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
               catalog->processes[thread->process].pid, thread->tid, site->count, site->total_ns,
               site->longest_ns, site->unfinished);
        put_place(csv, &caller, "\r\n");
    }
}

static void put_sampled_stacks(const struct csv *csv, const struct rank_set *odd)
{
    const struct view *view = csv->view;
    cleanup(name_list_deinit) struct name_list threads = view_sampled_stacks(view);
    for (size_t i = 0; i < threads.count; i++) {
        const struct timeline_thread *thread = &view->catalog->threads[threads.items[i]];
        const struct kept_sample *kept = &view->profile->samples.threads[threads.items[i]].last;
        for (size_t j = 0; j < kept->frames.count; j++) {
            printf("%s,%u,%u,,0,%zu,", kept_sample_kind_key(kept),
                   view->catalog->processes[thread->process].pid, thread->tid, j);
            put_name(csv, kept->frames.items[j].name);
            printf("%" PRIu64 ",", kept_sample_age_ns(view, kept));
            struct name name = name_at_frame(view, &kept->frames.items[j]);
            put_place(csv, &name, ",");
            job_end_stack_row(&view->catalog->processes[thread->process], odd);
        }
    }
}

static void put_stacks(const struct csv *csv)
{
    const struct timeline_catalog *catalog = csv->view->catalog;
    fputs("stack,pid,tid,device,number,position,kind,name,open_ns,file,line,module,rank,odd\r\n",
          stdout);
    cleanup(rank_groups_deinit) rank_groups groups = rank_groups_of(csv->view->profile);
    cleanup(rank_set_deinit) struct rank_set odd = odd_ranks(&groups);
    vector_for_each (stack, &csv->view->profile->end.stacks) {
        if (!view_shows_stack(csv->view, stack))
            continue;
        for (size_t i = 0; i < stack->frames.count; i++) {
            const struct open_frame *frame = &stack->frames.items[i];
            printf("%s,%u,", open_stack_kind_key(stack), open_stack_process(catalog, stack)->pid);
            if (stack->kind == OPEN_STREAM)
                printf(",%u,", catalog->devices[stack->owner].number);
            else
                printf("%u,,", catalog->threads[stack->owner].tid);
            printf("%u,%zu,", stack->number, i);
            put_name(csv, frame->name);
            printf("%" PRIu64 ",", frame->end_ns - frame->start_ns);
            put_place(csv, &catalog->names[frame->name], ",");
            job_end_stack_row(open_stack_process(catalog, stack), &odd);
        }
    }
    put_sampled_stacks(csv, &odd);
}

void report_csv(const struct view *view)
{
    // CSV has no escapes of its own, so a file gets control characters as they are.
    struct csv csv = { view, isatty(STDOUT_FILENO) ? text_for_terminal : text_as_utf8 };
    if (view->options->gpu)
        gpu_print_csv(view);
    else if (view->options->balance)
        job_print_balance_csv(view);
    else if (view->options->messages)
        job_print_messages_csv(view);
    else if (view->options->tree)
        put_trees(&csv);
    else if (view->options->graph)
        put_arcs(&csv);
    else if (view->options->stacks)
        put_stacks(&csv);
    else if (view->options->lines)
        put_lines(&csv);
    else if (view->options->waits)
        put_waits(&csv);
    else
        put_flat(&csv);
}
