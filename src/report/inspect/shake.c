#include "report/inspect/shake.h"

#include "report/inspect/places.h"
#include "report/inspect/shake_points.h"
#include "report/layout.h"

enum {
    USUAL_POINTS = 20
};

static const struct {
    const char *key, *text;
} kinds[SHAKE_POINT_KINDS + 1] = {
    [SHAKE_BEFORE_WRITE] = { "before_write", "before a write" },
    [SHAKE_BEFORE_READ] = { "before_read", "before a read" },
    [SHAKE_BEFORE_ATOMIC] = { "before_atomic", "before an atomic" },
    [SHAKE_BEFORE_ARRIVAL] = { "before_arrival", "before an arrival" },
    [SHAKE_AFTER_WAIT] = { "after_wait", "after a wait" },
    [SHAKE_POINT_KINDS] = { NULL, "not seen to run" },
};

static void *read_points(const struct inspect_report *report)
{
    return delay_points_read(report->inspection);
}

static void destroy(void *points)
{
    delay_points_destroy(points);
}

static bool has_reached_any(const struct delay_points *points)
{
    vector_for_each (point, &points->list)
        if (point->kind != SHAKE_POINT_KINDS)
            return true;
    return false;
}

static void print_text(const struct inspect_report *report, void *state)
{
    const struct delay_points *points = state;
    print_title("Delay points");
    const char *outcome = points->has_failed  ? "failed"
                          : points->has_ended ? "passed"
                                              : "had not ended";
    uint64_t delay_ns = points->longest_delay_ns;
    if (delay_ns)
        printf("  The command %s with seed %llu and delays of up to %s at %s.\n", outcome,
               (unsigned long long)points->seed, format_duration(delay_ns).text,
               format_counted(points->list.count, "point").text);
    else
        printf("  The command %s with no delays.\n", outcome);
    if (delay_ns && points->has_ended && !points->has_failed && !has_reached_any(points))
        puts("  No point was reached, so nothing was delayed. If the kernel has changed, search "
             "again.");
    if (points->other_file_count)
        printf("  This leaves out %s with other delays or options.\n",
               format_counted(points->other_file_count, "trail").text);
    size_t count = 0, limit = inspect_limit(report, USUAL_POINTS);
    const struct inspected_function *kernel = NULL;
    vector_for_each (point, &points->list) {
        if (!delay_ns || !inspect_shows(report, point->kernel) || count++ >= limit)
            continue;
        if (kernel != point->kernel) {
            autofree char *name = describe_function(report, kernel = point->kernel, 2);
            printf("\n  %s\n", name);
        }
        struct instruction instruction = inspection_instruction(kernel, point->offset);
        size_t used = (size_t)printf("    %-19s", kinds[point->kind].text);
        print_source_line(report, used, instruction);
        if (instruction.line->line)
            print_instruction(report, (size_t)printf("%*s", (int)used, ""), instruction);
    }
    print_hidden(count > limit ? count - limit : 0);
}

static void write_json(const struct inspect_report *report, void *state, struct json_writer *writer)
{
    const struct delay_points *points = state;
    write_member(writer, "seed", json_count(points->seed));
    write_member(writer, "longest_delay_ns", json_count(points->longest_delay_ns));
    write_member(writer, "failed",
                 points->has_failed || points->has_ended ? json_boolean(points->has_failed)
                                                         : json_null());
    begin_list(writer, "points");
    size_t count = 0, limit = inspect_limit(report, NO_LIMIT);
    vector_for_each (point, &points->list) {
        if (!inspect_shows(report, point->kernel) || count++ >= limit)
            continue;
        json_t *row =
            json_instruction(point->kernel, inspection_instruction(point->kernel, point->offset));
        json_object_set_new(row, "delay", json_pack("s?", kinds[point->kind].key));
        write_row(writer, row);
    }
    end_list(writer);
}

static void print_csv(const struct inspect_report *report, void *state)
{
    const struct delay_points *points = state;
    printf(CSV_INSTRUCTION_COLUMNS ",delay\r\n");
    size_t count = 0, limit = inspect_limit(report, NO_LIMIT);
    vector_for_each (point, &points->list) {
        if (!inspect_shows(report, point->kernel) || count++ >= limit)
            continue;
        csv_put_instruction(point->kernel, inspection_instruction(point->kernel, point->offset),
                            ",");
        printf("%s\r\n", kinds[point->kind].key ? kinds[point->kind].key : "");
    }
}

const struct inspect_view shake_view = {
    .mode = INSPECT_SHAKE,
    .read = read_points,
    .print_text = print_text,
    .write_json = write_json,
    .print_csv = print_csv,
    .destroy = destroy,
};
