#include "report/inspect/shake_points.h"

#include "base/map.h"

struct reader {
    struct delay_points *points;
    const char *settings;
    struct map known;
};

static bool is_counted(const struct reader *reader, const struct inspected_run *run)
{
    return run->modes & INSPECT_SHAKE && run->settings == reader->settings;
}

static void add_outcomes(const struct reader *reader, const struct inspection *inspection)
{
    struct delay_points *points = reader->points;
    points->seed = settings_number(reader->settings, "delay-seed", 0);
    points->longest_delay_ns = settings_number(reader->settings, "delay-longest", 0);
    points->has_ended = true;
    for (size_t i = 0; i < inspection->catalog->source_count; i++) {
        if (is_counted(reader, &inspection->runs[i])) {
            points->has_failed |= inspection->catalog->sources[i].wait_status > 0;
            points->has_ended &= inspection->catalog->sources[i].wait_status >= 0;
        } else if (inspection->runs[i].modes & INSPECT_SHAKE) {
            points->other_file_count++;
        }
    }
}

static void add(struct reader *reader, struct delay_point point)
{
    uint64_t key = (point.kernel->index + 1ULL) << 32 | point.offset;
    if (!map_insert(&reader->known, key)->value++)
        *vector_push(&reader->points->list) = point;
}

static void visit(void *context, struct inspection_record *record)
{
    struct cursor *payload = &record->payload;
    if (record->kind != INSPECTION_SHAKE ||
        (record->launch && !is_counted(context, record->launch->run)))
        return;
    while (cursor_left(payload)) {
        struct shake_reached reached = { .kind = SHAKE_POINT_KINDS };
        struct cursor part = get_part(payload, sizeof(reached));
        if (!payload->failed)
            memcpy(&reached, part.at, sizeof(reached));
        if (record->launch && reached.kind < SHAKE_POINT_KINDS)
            add(context,
                (struct delay_point){ record->launch->kernel, reached.offset, reached.kind });
        else
            cursor_fail(payload);
    }
}

static void add_listed(struct reader *reader, const struct inspection *inspection)
{
    struct shake_points listed = { .at = settings_find(reader->settings, "delay-points") };
    struct map kernels = { 0 };
    for (size_t i = 0; listed.at && i < inspection->launch_count; i++) {
        const struct inspected_launch *launch = &inspection->launches[i];
        if (is_counted(reader, launch->run))
            map_insert(&kernels, shake_kernel_key(launch->kernel->mangled_name) | 1)->value =
                launch->kernel->index;
    }
    while (listed.at && shake_next_point(&listed)) {
        const struct map_entry *kernel = map_find(&kernels, listed.key | 1);
        if (kernel)
            add(reader, (struct delay_point){ inspection->functions[kernel->value], listed.offset,
                                              SHAKE_POINT_KINDS });
    }
    map_deinit(&kernels);
}

static int compare_points(const void *left, const void *right)
{
    const struct delay_point *a = left, *b = right;
    return a->kernel != b->kernel ? COMPARE(a->kernel->index, b->kernel->index)
                                  : COMPARE(a->offset, b->offset);
}

struct delay_points *delay_points_read(struct inspection *inspection)
{
    struct reader reader = { .points = xcalloc(1, sizeof(struct delay_points)),
                             .settings = inspection_settings(inspection, INSPECT_SHAKE) };
    add_outcomes(&reader, inspection);
    inspection_read(inspection, visit, &reader);
    add_listed(&reader, inspection);
    map_deinit(&reader.known);
    vector_sort(&reader.points->list, compare_points);
    return reader.points;
}

void delay_points_destroy(struct delay_points *points)
{
    vector_deinit(&points->list);
    free(points);
}
