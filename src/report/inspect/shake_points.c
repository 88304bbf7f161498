#include "report/inspect/shake_points.h"

#include "base/map.h"

struct reader {
    struct delay_points *points;
    struct map known;
};

static void add(struct reader *reader, struct delay_point point)
{
    uint64_t key = (point.kernel->index + 1ULL) << 32 | point.offset;
    if (!map_insert(&reader->known, key)->value++)
        *vector_push(&reader->points->list) = point;
}

static void visit(void *context, struct inspection_record *record)
{
    struct cursor *payload = &record->payload;
    while (record->kind == INSPECTION_SHAKE && cursor_left(payload)) {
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
    struct shake_points listed = { .at = settings_find(inspection->settings, "delay-points") };
    struct map kernels = { 0 };
    for (size_t i = 0; listed.at && i < inspection->function_count; i++)
        if (inspection->functions[i]->launch_count)
            map_insert(&kernels, shake_kernel_key(inspection->functions[i]->mangled_name) | 1)
                ->value = i;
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
    struct reader reader = { .points = xcalloc(1, sizeof(struct delay_points)) };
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
