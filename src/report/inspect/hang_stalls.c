#include "report/inspect/hang_stalls.h"

#include "base/map.h"

struct reader {
    struct inspection *inspection;
    struct stalls *stalls;
    struct map latest; // 1 + a launch's index, to that of its latest stall
    struct map groups; // a stall and what a warp does, to 1 + the group's index
};

static bool take(struct cursor *payload, void *ret, size_t size)
{
    struct cursor part = get_part(payload, size);
    if (!payload->failed)
        memcpy(ret, part.at, size);
    return !payload->failed;
}

static void read_stall(struct reader *reader, struct inspection_record *record)
{
    struct hang_stall stall;
    if (!take(&record->payload, &stall, sizeof(stall)) || stall.verdict >= HANG_VERDICTS) {
        cursor_fail(&record->payload);
        return;
    }
    struct map_entry *latest = map_insert(&reader->latest, record->launch->index + 1ULL);
    latest->value = reader->stalls->list.count;
    *vector_push(&reader->stalls->list) = (struct stall){ .launch = record->launch,
                                                          .verdict = stall.verdict,
                                                          .ended_process = stall.ends_process,
                                                          .stalled_ns = stall.stalled_ns };
}

static int compare_places(const void *left, const void *right)
{
    const struct hang_place *a = left, *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->offset, b->offset);
}

static bool add_warp(struct reader *reader, size_t index, struct hang_warp warp)
{
    struct stall *stall = &reader->stalls->list.items[index];
    if (warp.state >= HANG_STATES || warp.wait >= HANG_WAITS || warp.place_count > HANG_PLACES)
        return false;
    struct stalled_warp which = { { warp.block[0], warp.block[1], warp.block[2] }, warp.warp };
    memset(warp.block, 0, sizeof(warp.block));
    warp.warp = 0;
    // Warps come upon a loop's reads in any order.
    qsort(warp.places, warp.place_count, sizeof(*warp.places), compare_places);
    struct warp_group group = { .like = warp };
    for (size_t i = 0; i < warp.place_count; i++)
        if (!(group.functions[i] = inspection_function(reader->inspection, stall->launch->process,
                                                       warp.places[i].function)))
            return false;
    struct map_entry *entry = map_insert(&reader->groups, map_key_of(&warp, sizeof(warp), index));
    if (!entry->value || entry->value > stall->groups.count) {
        *vector_push(&stall->groups) = group;
        entry->value = stall->groups.count;
    }
    *vector_push(&stall->groups.items[entry->value - 1].warps) = which;
    return true;
}

static void visit(void *context, struct inspection_record *record)
{
    struct reader *reader = context;
    struct cursor *payload = &record->payload;
    if (record->kind < INSPECTION_HANG || record->kind > INSPECTION_HANG_OVER)
        return;
    const struct map_entry *latest =
        record->launch ? map_find(&reader->latest, record->launch->index + 1ULL) : NULL;
    if (record->launch && record->kind == INSPECTION_HANG) {
        read_stall(reader, record);
    } else if (!latest) {
        cursor_fail(payload);
    } else if (record->kind == INSPECTION_HANG_OVER) {
        take(payload, &reader->stalls->list.items[latest->value].over_after_ns, sizeof(uint64_t));
    } else {
        for (struct hang_warp warp; cursor_left(payload) && take(payload, &warp, sizeof(warp));)
            if (!add_warp(reader, latest->value, warp))
                cursor_fail(payload);
    }
}

static int compare_warps(const void *left, const void *right)
{
    const struct stalled_warp *a = left, *b = right;
    for (int axis = 2; axis >= 0; axis--)
        if (a->block[axis] != b->block[axis])
            return COMPARE(a->block[axis], b->block[axis]);
    return COMPARE(a->warp, b->warp);
}

static int compare_groups(const void *left, const void *right)
{
    const struct warp_group *a = left, *b = right;
    if (a->like.state != b->like.state)
        return COMPARE(a->like.state, b->like.state);
    return a->warps.count != b->warps.count ? COMPARE(b->warps.count, a->warps.count)
                                            : compare_warps(a->warps.items, b->warps.items);
}

struct stalls *stalls_read(struct inspection *inspection)
{
    struct reader reader = { .inspection = inspection,
                             .stalls = xcalloc(1, sizeof(struct stalls)) };
    inspection_read(inspection, visit, &reader);
    map_deinit(&reader.latest);
    map_deinit(&reader.groups);
    vector_for_each (stall, &reader.stalls->list) {
        vector_for_each (group, &stall->groups)
            vector_sort(&group->warps, compare_warps);
        vector_sort(&stall->groups, compare_groups);
    }
    return reader.stalls;
}

void stalls_destroy(struct stalls *stalls)
{
    vector_for_each (stall, &stalls->list) {
        vector_for_each (group, &stall->groups)
            vector_deinit(&group->warps);
        vector_deinit(&stall->groups);
    }
    vector_deinit(&stalls->list);
    free(stalls);
}
