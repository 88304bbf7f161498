// The report's lists as tables, each with its first rows in the report's order.
#include "export/html/table.h"
#include "report/gpu/wording.h"
#include "report/layout.h"
#include "report/sample_view.h"
#include "report/text_untimed.h"

// clang-format off
#define NAME { "Name", "name" }
#define TIMED_COLUMNS(count) NAME, { "Total", "share" }, { "Mean", "time" }, { count, "count" }
#define SAMPLED_COLUMNS NAME, { "Self", "share" }, { "Total", "share" }, { "Samples", "count" }
#define LAUNCHER_COLUMNS NAME, { "Kernels", "share" }, { "Self", "time" }, { "Copies", "time" }, \
    { "GPU idle", "time" }, { "Launches", "count" }

static const struct html_table flat_tables[NAME_KIND_COUNT] = {
    [NAME_FUNCTION] = { "Functions",
        "Wall time, added up over threads. Self leaves out traced callees, and recursion counts once.",
        { NAME, { "Self", "share" }, { "Total", "time" }, { "Mean", "time" }, { "Calls", "count" } } },
    [NAME_RANGE] = { "Ranges", "The ranges that the program marked.",
        { NAME, { "Total", "time" }, { "Self", "time" }, { "Mean", "time" }, { "Count", "count" } } },
    [NAME_API_CALL] = { "API calls", "Time on the calling threads.", { TIMED_COLUMNS("Calls") } },
    [NAME_KERNEL] = { "Kernels", "Time on the devices. Kernels that overlap each count in full.",
        { TIMED_COLUMNS("Count") } },
    [NAME_COPY] = { "Copies", "Copies and memsets, with their time on the devices.",
        { TIMED_COLUMNS("Count"), { "Size", "size" } } },
    [NAME_MARK] = { "Marks", "The moments that the program marked.", { NAME, { "Count", "count" } } },
    [NAME_COUNTER] = { "Counters", "How often the program set each.", { NAME, { "Values", "count" } } },
};
static const struct html_table untimed_table = { "Untimed functions",
    "These were not timed throughout, so their times are estimated from samples.",
    { NAME, { "Calls", "count" }, { "Self", "time" }, { "Total", "time" } } };
static const struct html_table sample_table = { "Samples",
    "CPU time, estimated from samples. Total includes all that a function calls.",
    { SAMPLED_COLUMNS } };
static const struct html_table line_table = { "Lines",
    "The source lines in which samples fell. Total includes all that a line calls.",
    { SAMPLED_COLUMNS } };
static const struct html_table wait_table = { "Waits", "Blocking calls, by caller and thread.",
    { { "Caller", "name" }, { "Total", "share" }, { "Longest", "time" }, { "Count", "count" },
      { "Call", "text" }, { "Thread", "id" } } };
static const struct html_table launching_function_table = { "GPU time by function",
    "Device time by the function that launched it. Self leaves out what its callees launched.",
    { LAUNCHER_COLUMNS } };
static const struct html_table launching_range_table = { "GPU time by range",
    "Device time by the range that launched it. Self leaves out inner ranges.",
    { LAUNCHER_COLUMNS } };
static const struct html_table thread_table = { "Threads", "How each thread spent its life.",
    { { "Name", "text" }, { "Running", "share" }, { "Waiting for a CPU", "time" },
      { "Blocked", "time" }, { "Samples", "count" }, { "Thread", "id" }, { "Process", "id" } } };
// clang-format on

static void add_cell(json_t *row, uint64_t value)
{
    json_array_append_new(row, json_count(value));
}

static json_t *add_row(json_t *rows, json_t *first_cell)
{
    json_t *row = json_pack("[o]", first_cell);
    json_array_append_new(rows, row);
    return row;
}

static void add_flat_cells(json_t *row, enum name_kind kind, const struct totals *totals)
{
    if (kind == NAME_FUNCTION)
        add_cell(row, totals->self_ns);
    if (kind != NAME_MARK && kind != NAME_COUNTER) {
        add_cell(row, totals->total_ns);
        if (kind == NAME_RANGE)
            add_cell(row, totals->self_ns);
        json_array_append_new(row, totals->calls ? json_count(totals->total_ns / totals->calls)
                                                 : json_null());
    }
    add_cell(row, totals->calls);
    if (kind == NAME_COPY)
        add_cell(row, totals->size_bytes);
}

static void add_flat(struct content *content, json_t *tables, const struct section *section)
{
    struct view timed = *content->view;
    autofree bool *matches = matches_by_timing(&timed, false);
    timed.matches = matches;
    cleanup(name_list_deinit) struct name_list names =
        view_names(&timed, section->kind, section->sort, content->max_rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < names.count; i++) {
        const struct totals *totals = &timed.figures.names[names.items[i]];
        json_t *name = content_name(content, &timed.catalog->names[names.items[i]],
                                    format_unfinished(totals).text);
        add_flat_cells(add_row(rows, name), section->kind, totals);
    }
    const struct totals *sum = &timed.profile->kinds[section->kind];
    html_table_add(tables, &flat_tables[section->kind], rows, names.hidden,
                   section->sort == SORT_SELF ? sum->self_ns : sum->total_ns);
}

static void add_untimed(struct content *content, json_t *tables)
{
    if (!content->view->catalog->timing_count)
        return;
    cleanup(untimed_view_deinit) struct view view = untimed_view_of(content->view);
    autofree bool *matches = matches_by_timing(content->view, true);
    view.matches = matches;
    cleanup(name_list_deinit) struct name_list names =
        view_names(&view, NAME_FUNCTION, SORT_CALLS, content->max_rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < names.count; i++) {
        uint32_t name = names.items[i];
        const struct totals *totals = &view.figures.names[name];
        json_t *row = add_row(rows, content_name(content, &view.catalog->names[name],
                                                 timeline_timing_mark(view.catalog, name)));
        add_cell(row, totals->calls);
        json_array_append_new(row, totals->total_ns ? json_count(totals->self_ns) : json_null());
        json_array_append_new(row, totals->total_ns ? json_count(totals->total_ns) : json_null());
    }
    html_table_add(tables, &untimed_table, rows, names.hidden, 0);
}

static void add_sampled_row(json_t *rows, json_t *name, const struct sample_weight *weight)
{
    json_t *row = add_row(rows, name);
    add_cell(row, weight->self_ns);
    add_cell(row, weight->total_ns);
    add_cell(row, weight->self);
}

static void add_samples(struct content *content, json_t *tables)
{
    cleanup(sample_view_deinit) struct view view = sample_view_of(content->view);
    const struct sample_profile *samples = &view.profile->samples;
    cleanup(name_list_deinit) struct name_list names =
        view_names(&view, NAME_FUNCTION, SORT_SELF, content->max_rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < names.count; i++) {
        const struct sampled_name *sampled = &samples->names[names.items[i]];
        add_sampled_row(rows,
                        content_name(content, &view.catalog->names[names.items[i]],
                                     sampled->was_called ? "" : "[inlined]"),
                        &sampled->weight);
    }
    html_table_add(tables, &sample_table, rows, names.hidden, samples->running_ns);

    cleanup(name_list_deinit) struct name_list lines = view_lines(&view, content->max_rows);
    rows = json_array();
    for (size_t i = 0; i < lines.count; i++) {
        const struct sampled_line *line = &samples->lines.items[lines.items[i]];
        struct name name = name_at_frame(&view, &line->frame);
        add_sampled_row(rows, content_name(content, &name, ""), &line->weight);
    }
    html_table_add(tables, &line_table, rows, lines.hidden, samples->running_ns);
}

static void add_waits(struct content *content, json_t *tables)
{
    const struct view *view = content->view;
    const struct sample_profile *samples = &view->profile->samples;
    cleanup(name_list_deinit) struct name_list waits =
        view_waits(view, samples->waits.items, samples->waits.count, content->max_rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < waits.count; i++) {
        const struct wait_site *site = &samples->waits.items[waits.items[i]];
        struct name caller = name_at_frame(view, &site->caller);
        json_t *row =
            add_row(rows, content_name(content, &caller, site->unfinished ? "[unfinished]" : ""));
        add_cell(row, site->total_ns);
        add_cell(row, site->longest_ns);
        add_cell(row, site->count);
        json_array_append_new(row, content_text(content, view->catalog->names[site->call].text));
        add_cell(row, view->catalog->threads[site->longest.thread].tid);
    }
    html_table_add(tables, &wait_table, rows, waits.hidden, samples->wait_ns);
}

static void add_launchers(struct content *content, json_t *tables, enum name_kind kind,
                          const struct html_table *table)
{
    const struct view *view = content->view;
    const struct gpu_report *gpu = view->profile->gpu;
    if (!gpu)
        return;
    cleanup(name_list_deinit) struct name_list names =
        list_launchers(view, kind, content->max_rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < names.count; i++) {
        const struct launcher *launcher = &gpu->launchers[names.items[i]];
        json_t *row =
            add_row(rows, content_name(content, &view->catalog->names[names.items[i]], ""));
        add_cell(row, launcher->total.kernel_ns);
        add_cell(row, launcher->self.kernel_ns);
        add_cell(row, launcher->total.copy_ns);
        add_cell(row, launcher->total.idle_ns);
        add_cell(row, launcher->total.kernels + launcher->total.copies);
    }
    html_table_add(tables, table, rows, names.hidden, gpu->all.kernel_ns);
}

static int compare_threads(const void *left, const void *right, void *context)
{
    const struct sampled_thread *threads = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(threads[b].time.running_ns, threads[a].time.running_ns);
    return order ? order : COMPARE(a, b);
}

struct name_list content_busiest_threads(const struct profile *profile, size_t limit)
{
    size_t count = profile->catalog->thread_count;
    struct name_list list = { .items = xcalloc(count, sizeof(uint32_t)) };
    for (uint32_t i = 0; i < count; i++)
        if (thread_time_total(&profile->samples.threads[i].time))
            list.items[list.count++] = i;
    qsort_r(list.items, list.count, sizeof(*list.items), compare_threads, profile->samples.threads);
    name_list_cut(&list, limit);
    return list;
}

static void add_threads(struct content *content, json_t *tables)
{
    const struct profile *profile = content->view->profile;
    cleanup(name_list_deinit) struct name_list threads =
        content_busiest_threads(profile, content->max_rows);
    json_t *rows = json_array();
    for (size_t i = 0; i < threads.count; i++) {
        const struct timeline_thread *thread = &profile->catalog->threads[threads.items[i]];
        const struct sampled_thread *sampled = &profile->samples.threads[threads.items[i]];
        autofree char *label = content_thread_label(profile->catalog, threads.items[i]);
        json_t *row = add_row(rows, content_text(content, label));
        add_cell(row, sampled->time.running_ns);
        add_cell(row, sampled->time.queued_ns);
        add_cell(row, sampled->time.blocked_ns);
        add_cell(row, sampled->samples);
        add_cell(row, thread->tid);
        add_cell(row, profile->catalog->processes[thread->process].pid);
    }
    html_table_add(tables, &thread_table, rows, threads.hidden, profile->samples.time.running_ns);
}

json_t *content_tables(struct content *content)
{
    const struct totals *kinds = content->view->profile->kinds;
    bool samples_lead = !kinds[NAME_FUNCTION].calls && !kinds[NAME_KERNEL].calls;
    json_t *tables = json_array();
    if (samples_lead)
        add_samples(content, tables);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        add_flat(content, tables, &sections[i]);
        if (sections[i].kind == NAME_FUNCTION)
            add_untimed(content, tables);
    }
    add_launchers(content, tables, NAME_FUNCTION, &launching_function_table);
    add_launchers(content, tables, NAME_RANGE, &launching_range_table);
    if (!samples_lead)
        add_samples(content, tables);
    add_waits(content, tables);
    add_threads(content, tables);
    return tables;
}
