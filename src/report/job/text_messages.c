// Who sent how much to whom, as text.
#include "report/job/views.h"
#include "report/layout.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_ROWS = 20,
    CELL_WIDTH = 9,
    HEADING_WIDTH = 13,
    MAX_COLUMNS = 32,
    SHORT_COLUMNS = 8
};

static struct short_text format_block(const struct view *view, uint32_t first, uint32_t size)
{
    uint32_t last = MIN(first + size, view->catalog->job_size) - 1;
    struct short_text out;
    if (last == first)
        snprintf(out.text, sizeof(out.text), "%u", first);
    else
        snprintf(out.text, sizeof(out.text), "%u-%u", first, last);
    return out;
}

static void print_grid(const struct view *view, size_t max_columns)
{
    max_columns = MIN(max_columns, (view->options->width - HEADING_WIDTH) / (CELL_WIDTH + 1));
    cleanup(job_grid_deinit) struct job_grid grid = job_grid_of(view, MAX(max_columns, 1));
    uint32_t block = grid.block, count = grid.side;

    print_title("Bytes sent, from the row's rank to the column's");
    printf("%*s", HEADING_WIDTH, "");
    for (uint32_t to = 0; to < count; to++)
        printf(" %*s", CELL_WIDTH, format_block(view, to * block, block).text);
    for (uint32_t from = 0; from < count; from++) {
        printf("\n%*s", HEADING_WIDTH, format_block(view, from * block, block).text);
        const struct traffic *row = &grid.cells[(size_t)from * count];
        for (uint32_t to = 0; to < count; to++)
            printf(" %*s", CELL_WIDTH, row[to].count ? format_size(row[to].size_bytes).text : ".");
    }
    putchar('\n');
}

static int largest_first(const void *left, const void *right)
{
    const struct matrix_cell *a = *(const struct matrix_cell *const *)left;
    const struct matrix_cell *b = *(const struct matrix_cell *const *)right;
    int order = COMPARE(b->sent.size_bytes, a->sent.size_bytes);
    return order ? order : COMPARE(a, b);
}

static void print_pairs(const struct view *view)
{
    const struct job_figures *job = &view->profile->job;
    VECTOR(const struct matrix_cell *) cells = { 0 };
    vector_for_each (cell, &job->matrix)
        *vector_push(&cells) = cell;
    vector_sort(&cells, largest_first);
    print_title("Pairs of ranks");
    printf("%9s  %13s  %13s  %13s\n", "Sent", "Messages", "From", "To");
    size_t shown = MIN(cells.count, view_limit(view, USUAL_ROWS));
    for (size_t i = 0; cells.items && i < shown; i++)
        printf("%9s  %13s  %13s  %13s\n", format_size(cells.items[i]->sent.size_bytes).text,
               format_count(cells.items[i]->sent.count).text,
               format_block(view, cells.items[i]->from, job->ranks_per_cell).text,
               format_block(view, cells.items[i]->to, job->ranks_per_cell).text);
    print_hidden(cells.count - shown);
    vector_deinit(&cells);
}

void job_print_messages(const struct view *view, bool is_short)
{
    const struct job_figures *job = &view->profile->job;
    if (!job->matrix.count && is_short)
        return;
    if (job->matrix.count)
        print_grid(view, is_short ? SHORT_COLUMNS : MAX_COLUMNS);
    if (is_short)
        return;
    if (job->matrix.count)
        print_pairs(view);
    struct traffic sent = { 0 }, collective = { 0 };
    vector_for_each (use, &job->ranks) {
        traffic_add(&sent, use->sent);
        traffic_add(&collective, use->collective);
    }
    putchar('\n');
    print_paragraph(view->options->width, "The ranks sent %s in %s, and gave %s to %s.",
                    format_size(sent.size_bytes).text, format_counted(sent.count, "message").text,
                    format_size(collective.size_bytes).text,
                    format_counted(collective.count, "collective call").text);
}
