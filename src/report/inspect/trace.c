// --trace: how many events of each kind the warps of each kernel had, and how one warp began.
#include "report/inspect/histograms.h"
#include "report/inspect/places.h"
#include "report/layout.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    USUAL_KERNELS = 10,
    USUAL_GROUPS = 5,
    USUAL_EVENTS = 12,
    OPERANDS_WIDTH = 40,
};

// The warps that have one histogram.
struct group {
    struct warp_histogram first;
    uint64_t warp_count;
};

struct kernel {
    const struct inspected_function *function; // NULL unless it is shown
    uint64_t event_count, warp_count, launch_count, partial_launch_count;
    histogram totals;
    VECTOR(struct group) groups; // largest first
    struct map positions;
    VECTOR(struct warp_event) opening; // of the first warp that was seen; without values
};

struct kernels {
    size_t count, opening_limit;
    struct kernel *items; // by function while reading; then only those shown, busiest first
};

static struct kernel *kernel_of(void *context, const struct inspected_launch *launch)
{
    struct kernel *kernel = &((struct kernels *)context)->items[launch->kernel->index];
    return kernel->function ? kernel : NULL;
}

static int compare_warps(const struct warp_histogram *a, const struct warp_histogram *b)
{
    if (a->launch != b->launch)
        return COMPARE(a->launch->index, b->launch->index);
    return a->block != b->block ? COMPARE(a->block, b->block) : COMPARE(a->warp, b->warp);
}

static void on_warp(void *context, const struct warp_histogram *warp)
{
    struct kernel *kernel = kernel_of(context, warp->launch);
    if (!kernel)
        return;
    uint64_t key = 1;
    vector_for_each (bin, &warp->bins) {
        key = map_key_of((uint64_t[]){ bin->activity, bin->count }, 2 * sizeof(uint64_t), key);
        histogram_add(&kernel->totals, bin->activity, bin->count);
        kernel->event_count += bin->count;
    }
    kernel->warp_count++;
    struct map_entry *entry = map_insert(&kernel->positions, key);
    if (!entry->value) {
        struct group created = {
            .first = { .launch = warp->launch, .block = warp->block, .warp = warp->warp }
        };
        vector_for_each (bin, &warp->bins)
            *vector_push(&created.first.bins) = *bin;
        *vector_push(&kernel->groups) = created;
        entry->value = kernel->groups.count;
    }
    struct group *group = &kernel->groups.items[entry->value - 1];
    group->warp_count++;
    if (compare_warps(warp, &group->first) < 0)
        group->first = (struct warp_histogram){ warp->launch, warp->block, warp->warp,
                                                .bins = group->first.bins };
}

static void on_event(void *context, const struct warp_event *event)
{
    struct kernel *kernel = kernel_of(context, event->launch);
    if (!kernel || kernel->opening.count >= ((struct kernels *)context)->opening_limit)
        return;
    const struct warp_event *first = kernel->opening.count ? kernel->opening.items : event;
    if (first->launch == event->launch && first->block == event->block &&
        first->warp == event->warp)
        *vector_push(&kernel->opening) = *event;
}

static void on_launch_end(void *context, const struct inspected_launch *launch,
                          enum launch_ending ending)
{
    struct kernel *kernel = kernel_of(context, launch);
    if (!kernel)
        return;
    kernel->launch_count++;
    kernel->partial_launch_count += ending != ENDS_WHOLE;
}

static int largest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->warp_count != b->warp_count ? COMPARE(b->warp_count, a->warp_count)
                                          : compare_warps(&a->first, &b->first);
}

static int busiest_first(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    return a->event_count != b->event_count ? COMPARE(b->event_count, a->event_count)
                                            : COMPARE(a->function->index, b->function->index);
}

static void *read_kernels(const struct inspect_report *report)
{
    struct inspection *inspection = report->inspection;
    struct kernels *kernels = xcalloc(1, sizeof(*kernels));
    struct kernel *items = kernels->items = xcalloc(inspection->function_count + 1, sizeof(*items));
    // `export` is for whole warps.
    kernels->opening_limit = MIN(inspect_limit(report, USUAL_EVENTS), 1000);
    for (size_t i = 0; i < inspection->function_count; i++)
        if (inspection->functions[i]->launch_count &&
            inspect_shows(report, inspection->functions[i]))
            items[i].function = inspection->functions[i];
    histograms_read(inspection,
                    &(struct histogram_visitor){ kernels, on_warp, on_event, on_launch_end });
    for (size_t i = 0; i < inspection->function_count; i++) {
        map_deinit(&items[i].positions);
        vector_sort(&items[i].groups, largest_first);
        if (items[i].launch_count)
            items[kernels->count++] = items[i];
    }
    qsort(items, kernels->count, sizeof(*items), busiest_first);
    return kernels;
}

static void destroy(void *state)
{
    struct kernels *kernels = state;
    for (struct kernel *kernel = kernels->items; kernel < kernels->items + kernels->count;
         kernel++) {
        vector_for_each (group, &kernel->groups)
            vector_deinit(&group->first.bins);
        vector_deinit(&kernel->groups);
        vector_deinit(&kernel->totals);
        vector_deinit(&kernel->opening);
    }
    free(kernels->items);
    free(kernels);
}

// "2 global_load, 1 global_store"
static char *describe_histogram(const histogram *bins)
{
    char *list = NULL;
    vector_for_each (bin, bins)
        append_phrase(&list, "%s %s", format_count(bin->count).text,
                      warp_activity_name(bin->activity).text);
    return list ? list : xstrdup("no events");
}

static char *describe_warp(const struct inspect_report *report,
                           const struct inspected_launch *launch, uint64_t block, uint32_t warp)
{
    struct block_index index = block_index(launch, block);
    return xasprintf("%s, block (%u,%u,%u), warp %u", format_launch(report, launch).text, index.x,
                     index.y, index.z, warp);
}

// "0x400 +4 a lane", or the arguments.
static char *describe_operands(const struct warp_event *event)
{
    const struct warp_kind *kind = &warp_kinds[event->kind];
    char *list = NULL;
    for (size_t i = 0; !kind->has_addresses && i < MIN(kind->arg_count, 2u); i++)
        append_phrase(&list, event->args[i] < 1024 ? "%s %" PRIu64 : "%s 0x%" PRIx64, kind->args[i],
                      event->args[i]);
    if (!kind->has_addresses)
        return list ? list : xstrdup("");
    uint64_t stride = 0, rank = 0;
    for (uint32_t left = event->lanes; left; left &= left - 1, rank++) {
        uint64_t offset = event->lane_offsets[__builtin_ctz(left)];
        if (rank == 1)
            stride = offset;
        if (offset != rank * stride)
            return xasprintf("0x%" PRIx64 " and others", event->base);
    }
    return xasprintf(stride ? "0x%" PRIx64 " by %" PRId64 : "0x%" PRIx64, event->base, stride);
}

static void print_opening(const struct inspect_report *report, const struct kernel *kernel)
{
    const struct warp_event *first = kernel->opening.items;
    autofree char *warp = describe_warp(report, first->launch, first->block, first->warp);
    printf("\n  First events of %s:\n", warp);
    int name_width = 0, operands_width = 0;
    for (int is_printing = 0; is_printing < 2; is_printing++) {
        vector_for_each (event, &kernel->opening) {
            autofree char *operands = describe_operands(event);
            struct short_text name = warp_activity_name(warp_activity(event));
            name_width = MAX(name_width, (int)strlen(name.text));
            operands_width = MAX(operands_width, MIN((int)strlen(operands), OPERANDS_WIDTH));
            if (!is_printing)
                continue;
            int used = printf("    %-*s  %08x  %-*s  ", name_width, name.text, event->lanes,
                              operands_width, operands);
            print_source_line(report, (size_t)used,
                              inspection_instruction(event->function, event->offset));
        }
    }
}

static void print_kernel(const struct inspect_report *report, const struct kernel *kernel)
{
    size_t width = report->options->width, limit = inspect_limit(report, USUAL_GROUPS);
    autofree char *name = describe_function(report, kernel->function, 0);
    autofree char *totals = describe_histogram(&kernel->totals);
    printf("\n%s\n", name);
    print_field(width, "  All", "%s: %s", format_counted(kernel->warp_count, "warp").text, totals);
    if (kernel->partial_launch_count)
        print_field(width, "  Partial",
                    "%s of %s: the trail reached --max-size or is damaged, or a kernel never ended",
                    format_count(kernel->partial_launch_count).text,
                    format_counted(kernel->launch_count, "launch").text);
    for (size_t i = 0; i < MIN(kernel->groups.count, limit); i++) {
        const struct group *group = &kernel->groups.items[i];
        autofree char *bins = describe_histogram(&group->first.bins);
        autofree char *first =
            describe_warp(report, group->first.launch, group->first.block, group->first.warp);
        print_field(width, i ? "" : "  Each", "%s: %s (first: %s)",
                    format_counted(group->warp_count, "warp").text, bins, first);
    }
    print_hidden(kernel->groups.count - MIN(kernel->groups.count, limit));
    if (kernel->opening.count)
        print_opening(report, kernel);
}

static void print_text(const struct inspect_report *report, void *state)
{
    const struct kernels *kernels = state;
    size_t shown = MIN(kernels->count, inspect_limit(report, USUAL_KERNELS));
    print_title("Trace");
    print_paragraph(report->options->width,
                    "For every event, with its lanes' addresses: ticktrail export TRAIL -o "
                    "events.ndjson");
    for (size_t i = 0; i < shown; i++)
        print_kernel(report, &kernels->items[i]);
    print_hidden(kernels->count - shown);
}

static json_t *json_histogram(const histogram *bins)
{
    json_t *object = json_object();
    vector_for_each (bin, bins)
        json_object_set_new(object, warp_activity_name(bin->activity).text, json_count(bin->count));
    return object;
}

static json_t *json_group(const struct group *group)
{
    const struct warp_histogram *first = &group->first;
    struct block_index index = block_index(first->launch, first->block);
    return json_pack("{so so s{so s[ooo] so}}", "warps", json_count(group->warp_count), "counts",
                     json_histogram(&first->bins), "first", "launch",
                     json_count(first->launch->index), "block", json_count(index.x),
                     json_count(index.y), json_count(index.z), "warp", json_count(first->warp));
}

static void write_json(const struct inspect_report *report, void *state, struct json_writer *writer)
{
    const struct kernels *kernels = state;
    size_t limit = inspect_limit(report, NO_LIMIT);
    begin_list(writer, "kernels");
    for (size_t i = 0; i < MIN(kernels->count, limit); i++) {
        const struct kernel *kernel = &kernels->items[i];
        struct json_writer row = begin_row(writer);
        write_member(&row, "kernel", json_text(kernel->function->name));
        write_member(&row, "launches", json_count(kernel->launch_count));
        write_member(&row, "partial_launches", json_count(kernel->partial_launch_count));
        write_member(&row, "warps", json_count(kernel->warp_count));
        write_member(&row, "events", json_count(kernel->event_count));
        write_member(&row, "counts", json_histogram(&kernel->totals));
        begin_list(&row, "histograms");
        for (size_t j = 0; j < MIN(kernel->groups.count, limit); j++)
            write_row(&row, json_group(&kernel->groups.items[j]));
        end_list(&row);
        end_object(&row);
    }
    end_list(writer);
}

struct csv {
    const struct inspect_report *report;
    size_t rows_left;
};

static void print_warp_rows(void *context, const struct warp_histogram *warp)
{
    struct csv *csv = context;
    const struct inspected_launch *launch = warp->launch;
    if (!inspect_shows(csv->report, launch->kernel))
        return;
    struct block_index index = block_index(launch, warp->block);
    for (size_t i = 0; i < warp->bins.count && csv->rows_left; i++, csv->rows_left--) {
        csv_put_text(launch->kernel->name, ",");
        printf("%u,%" PRIu64 ",%u,%u,%u,%u,%s,%" PRIu64 "\r\n",
               csv->report->inspection->catalog->processes[launch->process].pid, launch->number,
               index.x, index.y, index.z, warp->warp,
               warp_activity_name(warp->bins.items[i].activity).text, warp->bins.items[i].count);
    }
}

// It reads the trail again, since no warp is kept.
static void print_csv(const struct inspect_report *report, void *state)
{
    (void)state;
    fputs("kernel,pid,number,block_x,block_y,block_z,warp,event,count\r\n", stdout);
    struct csv csv = { report, inspect_limit(report, NO_LIMIT) };
    histograms_read(report->inspection,
                    &(struct histogram_visitor){ .context = &csv, .warp = print_warp_rows });
}

const struct inspect_view trace_view = {
    .mode = INSPECT_TRACE,
    .read = read_kernels,
    .print_text = print_text,
    .write_json = write_json,
    .print_csv = print_csv,
    .destroy = destroy,
};
