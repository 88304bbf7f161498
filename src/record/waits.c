#include "record/waits.h"

#include "base/vector.h"
#include "wire/events.h"

enum {
    // Forgetting a wait only loosens a bound.
    MAX_WAITS_PER_QUEUE = 1 << 16
};

struct wait {
    uint64_t covers_ticks, end_ticks;
};

// Both times increase along it: a wait that covers less and ends later says nothing.
typedef VECTOR(struct wait) wait_list;

static uint64_t key_of(uint32_t context, uint32_t stream)
{
    return map_key_of(&stream, sizeof(stream), context);
}

static size_t first_covering(const wait_list *list, uint64_t ticks)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].covers_ticks < ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void waits_add(struct waits *waits, uint32_t context, uint32_t stream, uint64_t covers_ticks,
               uint64_t end_ticks)
{
    struct map_entry *entry = map_insert(&waits->by_queue, key_of(context, stream));
    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(wait_list));
    wait_list *list = entry->pointer;
    if (list->count == MAX_WAITS_PER_QUEUE)
        vector_remove_front(list, MAX_WAITS_PER_QUEUE / 2);

    size_t after = first_covering(list, covers_ticks);
    if (after < list->count && list->items[after].end_ticks <= end_ticks)
        return;
    size_t place = after;
    while (place && list->items[place - 1].end_ticks >= end_ticks)
        place--;
    vector_reserve(list, 1);
    memmove(&list->items[place + 1], &list->items[after],
            (list->count - after) * sizeof(struct wait));
    list->count = list->count + place + 1 - after;
    list->items[place] = (struct wait){ covers_ticks, end_ticks };
}

uint64_t waits_first_end(const struct waits *waits, uint32_t context, uint32_t stream,
                         uint64_t enqueued_ticks)
{
    uint64_t first = UINT64_MAX;
    const uint32_t streams[] = { stream, WIRE_ANY_STREAM };
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        const struct map_entry *entry = map_find(&waits->by_queue, key_of(context, streams[i]));
        const wait_list *list = entry ? entry->pointer : &(wait_list){ 0 };
        size_t index = first_covering(list, enqueued_ticks);
        if (index < list->count && list->items[index].end_ticks < first)
            first = list->items[index].end_ticks;
    }
    return first;
}

void waits_deinit(struct waits *waits)
{
    map_for_each (entry, &waits->by_queue) {
        vector_deinit((wait_list *)entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&waits->by_queue);
}
