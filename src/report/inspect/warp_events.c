#include "report/inspect/warp_events.h"

#include "base/memory.h"

enum launch_state {
    LAUNCH_OPEN,
    LAUNCH_DAMAGED,
    LAUNCH_ENDED,
};

struct decoder {
    struct inspection *inspection;
    const struct warp_visitor *visitor;
    uint8_t *launch_states;
    // The last event at each site, which the next one there changes.
    struct warp_event sites[TRACE_MAX_SITES];
};

static void read_site(const struct decoder *decoder, struct inspection_record *record,
                      struct warp_event *site)
{
    struct cursor *payload = &record->payload;
    *site = (struct warp_event){ .launch = record->launch };
    site->function = inspection_function(decoder->inspection, record->process, get_varint(payload));
    site->offset = get_u32(payload);
    site->kind = get_below(payload, WARP_KIND_COUNT);
    site->flags = get_below(payload, WARP_FLAG_LIMIT);
    site->size_bytes = get_below(payload, WARP_MAX_ACCESS_BYTES + 1);
    if (!site->function)
        cursor_fail(payload);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

static void read_lanes(struct cursor *payload, struct warp_event *event)
{
    event->lanes = ~get_u32(payload);
    event->shape = mix(0, event->lanes);
    if (!event->lanes || !warp_kinds[event->kind].has_addresses)
        return;
    uint64_t offset = event->lane_offsets[__builtin_ctz(event->lanes)] = 0;
    for (uint32_t left = event->lanes; (left &= left - 1);) {
        offset = event->lane_offsets[__builtin_ctz(left)] = get_delta(payload, offset);
        event->shape = mix(event->shape, offset);
    }
}

static void read_event(struct cursor *payload, uint64_t changes, struct warp_event *event)
{
    const struct warp_kind *kind = &warp_kinds[event->kind];
    if (changes & TRACE_NEW_LANES)
        read_lanes(payload, event);
    if (kind->has_addresses)
        event->base = get_delta(payload, event->base);
    for (size_t i = 0; (changes & TRACE_NEW_ARGS) && i < kind->arg_count; i++)
        event->args[i] = get_delta(payload, event->args[i]);
    if (event->flags & WARP_HAS_VALUES)
        event->values = get_part(payload, event->size_bytes * __builtin_popcount(event->lanes)).at;
    if (!event->lanes)
        cursor_fail(payload);
}

static void read_events(struct decoder *decoder, struct inspection_record *record)
{
    const uint32_t *grid = record->launch->grid, *block = record->launch->block;
    uint64_t block_count = (uint64_t)grid[0] * grid[1] * grid[2];
    uint64_t thread_count = (uint64_t)block[0] * block[1] * block[2];
    struct cursor *payload = &record->payload;
    uint64_t warp = 0; // with its block above the low 5 bits
    for (size_t site_count = 0; cursor_left(payload);) {
        uint64_t changes = get_varint(payload), site = changes >> TRACE_SITE_SHIFT;
        if (site > site_count || site == TRACE_MAX_SITES) {
            cursor_fail(payload);
            return;
        }
        struct warp_event *event = &decoder->sites[site];
        if (site == site_count) {
            read_site(decoder, record, event);
            site_count++;
        }
        if (changes & TRACE_NEW_WARP)
            warp = get_delta(payload, warp);
        event->block = warp / 32;
        event->warp = warp % 32;
        read_event(payload, changes, event);
        if (event->block >= block_count || event->warp * WARP_LANES >= thread_count)
            cursor_fail(payload);
        if (!payload->failed)
            decoder->visitor->event(decoder->visitor->context, event);
    }
}

static void end_launch(struct decoder *decoder, const struct inspected_launch *launch,
                       bool has_all_exits)
{
    enum launch_ending ending = decoder->launch_states[launch->index] == LAUNCH_DAMAGED
                                    ? ENDS_DAMAGED
                                : has_all_exits ? ENDS_WHOLE
                                                : ENDS_EARLY;
    decoder->launch_states[launch->index] = LAUNCH_ENDED;
    if (decoder->visitor->launch_end)
        decoder->visitor->launch_end(decoder->visitor->context, launch, ending);
}

static bool is_wanted(const struct decoder *decoder, const struct inspected_launch *launch)
{
    return launch->run->modes & decoder->visitor->modes;
}

static void visit(void *context, struct inspection_record *record)
{
    struct decoder *decoder = context;
    if ((record->kind != INSPECTION_TRACE && record->kind != INSPECTION_TRACE_END) ||
        (record->launch && !is_wanted(decoder, record->launch)))
        return;
    uint8_t *state = record->launch ? &decoder->launch_states[record->launch->index] : NULL;
    if (!state || *state == LAUNCH_ENDED) {
        cursor_fail(&record->payload);
        return;
    }
    if (record->follows_loss)
        *state = LAUNCH_DAMAGED;
    if (record->kind == INSPECTION_TRACE) {
        read_events(decoder, record);
        if (record->payload.failed)
            *state = LAUNCH_DAMAGED;
    } else {
        end_launch(decoder, record->launch, get_below(&record->payload, 2));
    }
}

void warp_events_read(struct inspection *inspection, const struct warp_visitor *visitor)
{
    autofree struct decoder *decoder = xcalloc(1, sizeof(*decoder));
    autofree uint8_t *launch_states = xcalloc(inspection->launch_count + 1, 1);
    decoder->inspection = inspection;
    decoder->visitor = visitor;
    decoder->launch_states = launch_states;
    inspection_read(inspection, visit, decoder);
    for (size_t i = 0; i < inspection->launch_count; i++)
        if (launch_states[i] != LAUNCH_ENDED && is_wanted(decoder, &inspection->launches[i]))
            end_launch(decoder, &inspection->launches[i], false);
}

struct short_text warp_activity_name(unsigned activity)
{
    static const char *const accesses[] = { "", "_load", "_store", "_atomic" };
    // The names of the later kinds say which way they go.
    enum warp_event_kind kind = activity / 4;
    struct short_text name;
    stpcpy(stpcpy(name.text, warp_kinds[kind].name),
           accesses[kind <= WARP_MATRIX ? activity % 4 : 0]);
    return name;
}

struct block_index block_index(const struct inspected_launch *launch, uint64_t block)
{
    const uint32_t *grid = launch->grid;
    return (struct block_index){ (uint32_t)(block % grid[0]), (uint32_t)(block / grid[0] % grid[1]),
                                 (uint32_t)(block / grid[0] / grid[1]) };
}
