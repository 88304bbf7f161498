#include "report/inspect/launches.h"

#include "report/inspect/places.h"
#include "report/layout.h"
#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    USUAL_KERNELS = 20,
    USUAL_SITES = 5,
    KERNEL_COLUMNS = 23,
};

void print_missing_lines(const struct inspect_report *report)
{
    const struct inspection *inspection = report->inspection;
    size_t count = 0;
    const struct inspected_function *first = NULL;
    for (size_t i = 0; i < inspection->function_count; i++) {
        const struct inspected_function *function = inspection->functions[i];
        if (function->launch_count && function->instruction_count && !function->has_lines &&
            inspect_shows(report, function) && !count++)
            first = function;
    }
    if (!first)
        return;
    autofree char *name = describe_function(report, first, report->options->width / 2);
    autofree char *others =
        count > 1 ? xasprintf(" and %s", format_counted(count - 1, "other").text) : xstrdup("");
    print_field(report->options->width, "No lines",
                "%s%s: built without -lineinfo, so SASS offsets stand for source lines", name,
                others);
}

void print_inspected(size_t width, const struct inspection *inspection)
{
    uint64_t launched = 0;
    for (size_t i = 0; i < inspection->kernel_count; i++)
        launched += inspection->kernels[i].launch_count;
    autofree char *modes = NULL;
    for (unsigned mode = 1; mode < 1 << INSPECT_MODE_COUNT; mode <<= 1)
        if (inspection->modes & mode)
            append_phrase(&modes, "--%s", inspect_mode_name(mode));
    print_field(width, "Inspected", "%s of %s launch%s, with %s",
                format_count(inspection->launch_count).text, format_count(launched).text,
                launched == 1 ? "" : "es", modes);
    if (inspection->damaged_records)
        print_field(width, "", "%s could not be read",
                    format_counted(inspection->damaged_records, "damaged record").text);
}

void write_inspected(const struct inspection *inspection, struct json_writer *writer)
{
    json_t *modes = json_array();
    for (unsigned mode = 1; mode < 1 << INSPECT_MODE_COUNT; mode <<= 1)
        if (inspection->modes & mode)
            json_array_append_new(modes, json_string(inspect_mode_name(mode)));
    write_member(writer, "modes", modes);
    write_member(writer, "inspected_launches", json_count(inspection->launch_count));
    write_member(writer, "records", json_count(inspection->record_count));
    write_member(writer, "damaged_records", json_count(inspection->damaged_records));
}

static bool shows_kernel(const struct inspect_report *report, const struct seen_kernel *kernel)
{
    return inspect_shows(report, &(struct inspected_function){
                                     .name = kernel->name, .mangled_name = kernel->mangled_name });
}

static void print_kernels(const struct inspect_report *report)
{
    const struct inspection *inspection = report->inspection;
    size_t count = 0, limit = inspect_limit(report, USUAL_KERNELS);
    for (int is_rest = 0; is_rest < 2; is_rest++) {
        for (size_t i = 0; i < inspection->kernel_count; i++) {
            const struct seen_kernel *kernel = &inspection->kernels[i];
            if ((kernel->inspected_count == 0) != is_rest || !shows_kernel(report, kernel) ||
                count++ >= limit)
                continue;
            if (count == 1) {
                print_title("Kernels");
                puts("  Launches  Inspected  Kernel");
            }
            autofree char *name = describe_function(
                report, &(struct inspected_function){ .name = kernel->name }, KERNEL_COLUMNS);
            printf("%10s %10s  %s\n", format_count(kernel->launch_count).text,
                   format_count(kernel->inspected_count).text, name);
        }
    }
    print_hidden(count > limit ? count - limit : 0);
}

// The launches of one kernel from one stack.
struct site {
    const struct inspected_launch *first;
    uint64_t count;
};

static void print_site(const struct inspect_report *report, const struct site *site)
{
    const struct inspected_launch *launch = site->first;
    autofree char *name = describe_launch(report, launch);
    printf("  %s", name);
    if (site->count > 1)
        printf(" and %s more", format_count(site->count - 1).text);
    printf("\n    grid %ux%ux%u, block %ux%ux%u, GPU %u, pid %u%s\n", launch->grid[0],
           launch->grid[1], launch->grid[2], launch->block[0], launch->block[1], launch->block[2],
           launch->device, report->inspection->catalog->processes[launch->process].pid,
           launch->is_from_graph ? ", in a graph" : "");
    print_host_stack(report, launch, 6);
}

void print_launches(const struct inspect_report *report)
{
    print_kernels(report);
    const struct inspection *inspection = report->inspection;
    VECTOR(struct site) sites = { 0 };
    struct map positions = { 0 };
    for (size_t i = 0; i < inspection->launch_count; i++) {
        const struct inspected_launch *launch = &inspection->launches[i];
        const void *identity[] = { launch->kernel, launch->frames };
        struct map_entry *entry = map_insert(&positions, map_key_of(identity, sizeof(identity), 0));
        if (entry->value && entry->value <= sites.count) {
            sites.items[entry->value - 1].count++;
        } else {
            *vector_push(&sites) = (struct site){ .first = launch, .count = 1 };
            entry->value = sites.count;
        }
    }
    size_t count = 0, limit = inspect_limit(report, USUAL_SITES);
    vector_for_each (site, &sites) {
        if (!inspect_shows(report, site->first->kernel) || count++ >= limit)
            continue;
        if (count == 1)
            print_title("Launched from");
        print_site(report, site);
    }
    print_hidden(count > limit ? count - limit : 0);
    vector_deinit(&sites);
    map_deinit(&positions);
}

static json_t *json_dimensions(const uint32_t sizes[static 3])
{
    return json_pack("[ooo]", json_count(sizes[0]), json_count(sizes[1]), json_count(sizes[2]));
}

static uint64_t start_of(const struct timeline_catalog *catalog,
                         const struct inspected_launch *launch)
{
    return launch->time_ns > catalog->start_ns ? launch->time_ns - catalog->start_ns : 0;
}

static json_t *json_launch(const struct timeline_catalog *catalog,
                           const struct inspected_launch *launch)
{
    // clang-format off
    return json_pack(
        "{so so so so so so sb so so so sb so}",
        "index", json_count(launch->index),
        "kernel", json_text(launch->kernel->name),
        "number", json_count(launch->number),
        "grid", json_dimensions(launch->grid),
        "block", json_dimensions(launch->block),
        "device", json_count(launch->device),
        "from_graph", launch->is_from_graph,
        "pid", json_count(catalog->processes[launch->process].pid),
        "tid", json_count(launch->tid),
        "start_ns", json_count(start_of(catalog, launch)),
        "has_lines", launch->kernel->has_lines,
        "stack", json_host_stack(catalog, launch));
    // clang-format on
}

void write_launches(const struct inspect_report *report, struct json_writer *writer)
{
    const struct inspection *inspection = report->inspection;
    size_t limit = inspect_limit(report, NO_LIMIT);
    begin_list(writer, "kernels");
    for (size_t i = 0, count = 0; i < inspection->kernel_count; i++) {
        const struct seen_kernel *kernel = &inspection->kernels[i];
        if (shows_kernel(report, kernel) && count++ < limit)
            write_row(writer, json_pack("{so so so so}", "name", json_text(kernel->name),
                                        "mangled_name", json_text(kernel->mangled_name), "launches",
                                        json_count(kernel->launch_count), "inspected",
                                        json_count(kernel->inspected_count)));
    }
    end_list(writer);
    begin_list(writer, "launches");
    for (size_t i = 0, count = 0; i < inspection->launch_count; i++)
        if (inspect_shows(report, inspection->launches[i].kernel) && count++ < limit)
            write_row(writer, json_launch(inspection->catalog, &inspection->launches[i]));
    end_list(writer);
}

void print_launches_csv(const struct inspect_report *report)
{
    const struct inspection *inspection = report->inspection;
    size_t limit = inspect_limit(report, NO_LIMIT);
    fputs("kernel,number,grid_x,grid_y,grid_z,block_x,block_y,block_z,device,from_graph,pid,tid,"
          "start_ns\r\n",
          stdout);
    for (size_t i = 0, count = 0; i < inspection->launch_count; i++) {
        const struct inspected_launch *launch = &inspection->launches[i];
        if (!inspect_shows(report, launch->kernel) || count++ >= limit)
            continue;
        csv_put_text(launch->kernel->name, ",");
        printf("%" PRIu64 ",%u,%u,%u,%u,%u,%u,%u,%d,%u,%u,%" PRIu64 "\r\n", launch->number,
               launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0],
               launch->block[1], launch->block[2], launch->device, launch->is_from_graph,
               inspection->catalog->processes[launch->process].pid, launch->tid,
               start_of(inspection->catalog, launch));
    }
}
