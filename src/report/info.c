#include "report/facts.h"
#include "report/inspect/launches.h"
#include "report/job/views.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/short_names.h"

#include <sys/param.h>

enum {
    USUAL_ROWS = 10,
    USUAL_RANKS = 2
};

static double bytes_per_event(const struct info *info)
{
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < info->catalog->source_count; i++)
        size_bytes += info->catalog->sources[i].size_bytes;
    return (double)size_bytes / (double)info->events;
}

static void print_source(size_t width, const struct timeline_source *source, bool all)
{
    autofree char *command = shorten_text(source->command, all ? SIZE_MAX : 4 * width);
    autofree char *ending = describe_ending(source);
    print_field(width, "File", "%s: %s, format version %u", source->path,
                format_size(source->size_bytes).text, source->format_version);
    print_field(width, "Command", "%s", command);
    print_field(width, "Recorded", "%s on %s", format_date(source->start_unix_ns, false).text,
                source->host);
    print_field(width, "Ended", "%s", ending);
    print_field(width, "Clock", "%s",
                source->uses_tsc ? "the CPU's time-stamp counter" : "clock_gettime");
    print_field(width, "Damage", "%s",
                source->damaged_chunks ? format_counted(source->damaged_chunks, "chunk").text
                                       : "none");
}

// Ends a line of which `used` columns are taken.
static void end_line(size_t width, int used, const char *text)
{
    autofree char *line = shorten_text(text, width - (size_t)(used > 0 ? used : 0));
    puts(line);
}

static void print_process(size_t width, const struct timeline_catalog *catalog, size_t index)
{
    const struct timeline_process *process = &catalog->processes[index];
    uint64_t length_ns =
        process->end_ns > process->start_ns ? process->end_ns - process->start_ns : 0;
    int used = printf("%8u  %8u  %8s  %s", process->pid, process->parent_pid,
                      process->untraced ? "unknown" : format_duration(length_ns).text,
                      process->untraced ? "[untraced] " : "");
    if (process->has_rank)
        used += printf("[rank %u] ", process->rank);
    end_line(width, used, *process->command ? process->command : process->name);
}

static void print_thread(size_t width, const struct timeline_catalog *catalog, size_t index)
{
    const struct timeline_thread *thread = &catalog->threads[index];
    end_line(width, printf("%8u  %8u  ", catalog->processes[thread->process].pid, thread->tid),
             thread->name);
}

static void print_device(size_t width, const struct timeline_catalog *catalog, size_t index)
{
    const struct timeline_device *device = &catalog->devices[index];
    autofree char *text = xasprintf("%s, timed by %s", device->name, device->time_source);
    end_line(width, printf("%8u  %8u  ", catalog->processes[device->process].pid, device->number),
             text);
}

void info_text(const struct info *info, size_t width, bool all)
{
    const struct timeline_catalog *catalog = info->catalog;
    size_t shown =
        catalog->job_size && !all ? MIN(catalog->source_count, USUAL_RANKS) : catalog->source_count;
    for (size_t i = 0; i < shown; i++) {
        print_source(width, &catalog->sources[i], all);
        if (catalog->source_count > 1)
            putchar('\n');
    }
    if (shown < catalog->source_count)
        print_field(width, "Files", "and %s more: --all shows them",
                    format_count(catalog->source_count - shown).text);
    job_print_ranks(width, catalog);
    for (size_t i = 0; all && i < catalog->unreadable_count; i++)
        print_field(width, "Unreadable", "%s", catalog->unreadable[i]);
    if (info->events)
        print_field(width, "Events", "%s, at %.2f bytes each", format_count(info->events).text,
                    bytes_per_event(info));
    else if (!info->inspection->modes)
        print_field(width, "Events", "none");
    if (info->inspection->modes)
        print_inspected(width, info->inspection);
    print_losses(width, catalog);
    size_t limit = all ? SIZE_MAX : USUAL_ROWS;
    print_notices(width, catalog, limit);

    const struct {
        const char *noun, *header;
        size_t count;
        void (*print)(size_t width, const struct timeline_catalog *catalog, size_t index);
    } lists[] = {
        { "process", "     PID    Parent      Time  Command", catalog->process_count,
          print_process },
        { "thread", "     PID       TID  Name", catalog->thread_count, print_thread },
        { "device", "     PID       GPU  Name", catalog->device_count, print_device },
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (lists[i].count)
            printf("\n%s\n%s\n", format_counted(lists[i].count, lists[i].noun).text,
                   lists[i].header);
        for (size_t j = 0; j < lists[i].count && j < limit; j++)
            lists[i].print(all ? SIZE_MAX : width, catalog, j);
        if (lists[i].count > limit)
            printf("  and %s more: --all shows them\n", format_count(lists[i].count - limit).text);
    }
}

void info_json(const struct info *info)
{
    const struct timeline_catalog *catalog = info->catalog;
    struct json_writer writer = { 0 };
    write_member(&writer, "events", json_count(info->events));
    write_member(&writer, "bytes_per_event",
                 info->events ? json_real(bytes_per_event(info)) : json_null());
    write_catalog(&writer, catalog, info->is_complete);
    job_write_json(&writer, catalog, NULL);
    if (info->inspection->modes) {
        struct json_writer inspect = begin_object(&writer, "inspect");
        write_inspected(info->inspection, &inspect);
        end_object(&inspect);
    }
    begin_list(&writer, "threads");
    for (size_t i = 0; i < catalog->thread_count; i++)
        write_row(&writer, json_thread(catalog, i));
    end_list(&writer);
    begin_list(&writer, "devices");
    for (size_t i = 0; i < catalog->device_count; i++)
        write_row(&writer, json_device(catalog, i));
    end_list(&writer);
    end_object(&writer);
}
