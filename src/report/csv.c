// RFC 4180. docs/report.md describes the columns. Scripts depend on them: add at the end only.
#include "base/text.h"
#include "report/gpu/gpu.h"
#include "report/report.h"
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
    putchar('"');
    // A spreadsheet runs a cell that starts like a formula, quoted or not. A name's own apostrophe
    // gets one too, so that a script can always drop the first.
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\t\r\n'", first))
        putchar('\'');
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            putchar('"');
        putchar(*at);
    }
    printf("\"%s", after);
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

static void end_with_place(const struct csv *csv, uint32_t index)
{
    const struct name *name = &csv->view->catalog->names[index];
    put_text_cell(csv, name->file, ",");
    printf("%u,", name->line);
    put_text_cell(csv, name->module, "\r\n");
}

static void put_flat(const struct csv *csv)
{
    fputs("kind,name,calls,total_ns,self_ns,unfinished,bytes,file,line,module\r\n", stdout);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        cleanup(name_list_deinit) struct name_list names =
            view_names(csv->view, sections[i].kind, sections[i].sort, NO_LIMIT);
        for (size_t j = 0; j < names.count; j++) {
            const struct totals *totals = &csv->view->profile->names[names.items[j]];
            put_name(csv, names.items[j]);
            put_totals(totals, ",");
            printf("%" PRIu64 ",", totals->size_bytes);
            end_with_place(csv, names.items[j]);
        }
    }
}

static void put_trees(const struct csv *csv)
{
    fputs("node,parent,depth,kind,name,calls,total_ns,self_ns,unfinished,file,line,module\r\n",
          stdout);
    size_t first = 0;
    for (uint32_t root = 0; root < PATH_ROOT_COUNT; root++) {
        cleanup(tree_rows_deinit) struct tree_rows tree =
            tree_rows_of(csv->view, root, NO_LIMIT, false);
        for (size_t i = 0; i < tree.rows.count; i++) {
            const struct tree_row *row = &tree.rows.items[i];
            uint32_t name = csv->view->profile->paths.paths.items[row->path].name;
            struct totals totals = tree_row_totals(csv->view, row);
            if (row->parent == TIMELINE_NONE)
                printf("%zu,,0,", first + i);
            else
                printf("%zu,%zu,%u,", first + i, first + row->parent, row->depth);
            put_name(csv, name);
            put_totals(&totals, ",");
            end_with_place(csv, name);
        }
        first += tree.rows.count;
    }
}

static void put_arcs(const struct csv *csv)
{
    fputs("caller,callee,calls,total_ns,self_ns,unfinished\r\n", stdout);
    size_t count;
    autofree struct arc *arcs = view_arcs(csv->view, &count);
    for (size_t i = 0; i < count; i++) {
        put_text_cell(csv, csv->view->catalog->names[arcs[i].caller].text, ",");
        put_text_cell(csv, csv->view->catalog->names[arcs[i].callee].text, ",");
        put_totals(&arcs[i].totals, "\r\n");
    }
}

static void put_stacks(const struct csv *csv)
{
    const struct timeline_catalog *catalog = csv->view->catalog;
    fputs("stack,pid,tid,device,number,position,kind,name,open_ns,file,line,module\r\n", stdout);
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
            end_with_place(csv, frame->name);
        }
    }
}

void report_csv(const struct view *view)
{
    // CSV has no escapes of its own, so a file gets control characters as they are.
    struct csv csv = { view, isatty(STDOUT_FILENO) ? text_for_terminal : text_as_utf8 };
    if (view->options->gpu)
        gpu_print_csv(view);
    else if (view->options->tree)
        put_trees(&csv);
    else if (view->options->graph)
        put_arcs(&csv);
    else if (view->options->stacks)
        put_stacks(&csv);
    else
        put_flat(&csv);
}
