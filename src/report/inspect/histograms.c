#include "report/inspect/histograms.h"

#include "base/map.h"

struct counter {
    const struct histogram_visitor *visitor;
    struct map running;
    struct warp_histogram *last; // a warp's events mostly come together
};

void histogram_add(histogram *bins, unsigned activity, uint64_t count)
{
    size_t i = 0;
    while (i < bins->count && bins->items[i].activity < activity)
        i++;
    if (i == bins->count || bins->items[i].activity != activity) {
        vector_push(bins);
        memmove(&bins->items[i + 1], &bins->items[i], (bins->count - 1 - i) * sizeof(struct bin));
        bins->items[i] = (struct bin){ .activity = activity };
    }
    bins->items[i].count += count;
}

static uint64_t key_of(const struct warp_event *event)
{
    uint64_t identity[] = { event->launch->index, event->block, event->warp };
    return map_key_of(identity, sizeof(identity), 0);
}

static struct warp_histogram *find_warp(struct counter *counter, const struct warp_event *event)
{
    struct warp_histogram *warp = counter->last;
    if (warp && warp->warp == event->warp && warp->block == event->block &&
        warp->launch == event->launch)
        return warp;
    struct map_entry *entry = map_insert(&counter->running, key_of(event));
    if (!entry->pointer) {
        entry->pointer = warp = xcalloc(1, sizeof(*warp));
        *warp = (struct warp_histogram){ .launch = event->launch,
                                         .block = event->block,
                                         .warp = event->warp };
    }
    return counter->last = entry->pointer;
}

static uint32_t all_lanes(const struct warp_histogram *warp)
{
    const uint32_t *block = warp->launch->block;
    uint64_t left = (uint64_t)block[0] * block[1] * block[2] - warp->warp * WARP_LANES;
    return left < WARP_LANES ? (1u << left) - 1 : UINT32_MAX;
}

static void hand_over(struct counter *counter, struct warp_histogram *warp)
{
    counter->visitor->warp(counter->visitor->context, warp);
    counter->last = NULL;
    vector_deinit(&warp->bins);
    free(warp);
}

static void on_event(void *context, const struct warp_event *event)
{
    struct counter *counter = context;
    if (counter->visitor->event)
        counter->visitor->event(counter->visitor->context, event);
    struct warp_histogram *warp = find_warp(counter, event);
    if (event->kind != WARP_EXIT) {
        histogram_add(&warp->bins, warp_activity(event), 1);
    } else if ((warp->exited_lanes |= event->lanes) == all_lanes(warp)) {
        map_remove(&counter->running, map_find(&counter->running, key_of(event)));
        hand_over(counter, warp);
    }
}

static void on_launch_end(void *context, const struct inspected_launch *launch,
                          enum launch_ending ending)
{
    const struct histogram_visitor *visitor = ((struct counter *)context)->visitor;
    if (visitor->launch_end)
        visitor->launch_end(visitor->context, launch, ending);
}

void histograms_read(struct inspection *inspection, const struct histogram_visitor *visitor)
{
    struct counter counter = { .visitor = visitor };
    warp_events_read(inspection,
                     &(struct warp_visitor){ INSPECT_TRACE, &counter, on_event, on_launch_end });
    map_for_each (entry, &counter.running)
        hand_over(&counter, entry->pointer);
    map_deinit(&counter.running);
}
