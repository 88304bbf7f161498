#include "plugins/patch/encoder.h"

enum {
    MAX_EVENT_BYTES = 2048,
    TABLE_BITS = 11,
    LEFT_OUT = TRACE_MAX_SITES,
};

// With the last event there.
struct site {
    uint64_t key;
    uint32_t number; // in the record, or LEFT_OUT
    uint32_t lanes;
    uint64_t strides; // all that gave its lane offsets, or UINT64_MAX if they were listed
    uint64_t base, args[WARP_MAX_ARGS], offsets[WARP_LANES]; // by rank
};

struct encoder {
    uint8_t *at;
    uint64_t warp;
    uint32_t site_count, numbered_count;
    uint16_t table[1 << TABLE_BITS]; // one more than an index in sites
    struct site sites[TRACE_MAX_SITES];
    uint8_t record[INSPECTION_MAX_RECORD_BYTES];
};

struct encoder *encoder_create(void)
{
    struct encoder *encoder = calloc(1, sizeof(*encoder));
    if (encoder)
        encoder->at = encoder->record;
    return encoder;
}

static size_t value_words(const union stream_header *header)
{
    return header->flags & WARP_HAS_VALUES ? (header->size_bytes + 3u) / 4 : 0;
}

size_t stream_event_words(const union stream_header *header)
{
    if (header->kind >= WARP_KIND_COUNT || header->size_bytes > WARP_MAX_ACCESS_BYTES ||
        !header->lanes)
        return 0;
    size_t for_each_lane = header->lists_addresses + value_words(header);
    return STREAM_HEADER_WORDS + warp_kinds[header->kind].arg_count +
           (for_each_lane ? for_each_lane * (size_t)__builtin_popcount(header->lanes) : 0);
}

static uint8_t *write_varint(uint8_t *at, uint64_t value)
{
    for (; value > 127; value >>= 7)
        *at++ = (uint8_t)(value | 128);
    *at++ = (uint8_t)value;
    return at;
}

static uint8_t *write_delta(uint8_t *at, uint64_t value, uint64_t base)
{
    uint64_t delta = value - base;
    return write_varint(at, (delta << 1) ^ (0 - (delta >> 63)));
}

// A word has 63 bits, and the last is taken for its sign.
static uint64_t widen(uint64_t word)
{
    return (uint64_t)((int64_t)(word << 1) >> 1);
}

static uint16_t *find_site(struct encoder *encoder, uint64_t key)
{
    size_t index = key * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS);
    while (encoder->table[index] && encoder->sites[encoder->table[index] - 1].key != key)
        index = (index + 1) % (1 << TABLE_BITS);
    return &encoder->table[index];
}

// Returns whether they changed.
static bool update_lanes(struct site *site, const union stream_header *event,
                         const unsigned long long *addresses)
{
    uint64_t strides = event->lists_addresses ? UINT64_MAX
                                              : (event->words[3] & ((1ull << 48) - 1)) |
                                                    (uint64_t)event->row_shift << 48;
    bool has_changed = site->lanes != event->lanes;
    if (!has_changed && strides == site->strides && !event->lists_addresses)
        return false;
    site->lanes = event->lanes;
    site->strides = strides;
    int64_t stride = event->stride, row_stride = event->row_stride;
    for (int rank = 1, count = __builtin_popcount(site->lanes); rank < count; rank++) {
        int row = rank >> event->row_shift, column = rank - (row << event->row_shift);
        uint64_t offset = event->lists_addresses ? widen(addresses[rank]) - widen(addresses[0])
                                                 : (uint64_t)(column * stride + row * row_stride);
        has_changed |= site->offsets[rank] != offset;
        site->offsets[rank] = offset;
    }
    return has_changed;
}

static uint8_t *write_lanes(uint8_t *at, const struct site *site, const struct warp_kind *kind)
{
    at = write_varint(at, ~site->lanes);
    for (int rank = 1; kind->has_addresses && rank < __builtin_popcount(site->lanes); rank++)
        at = write_delta(at, site->offsets[rank], site->offsets[rank - 1]);
    return at;
}

static uint8_t *write_values(uint8_t *at, const union stream_header *event,
                             const unsigned long long *words)
{
    for (int left = __builtin_popcount(event->lanes); left; left--) {
        for (size_t i = 0; i < value_words(event); i++)
            memcpy(at + 4 * i, words++, 4);
        at += event->size_bytes;
    }
    return at;
}

// `place` is the function and offset of a site that is new in the record, or NULL.
static void write_event(struct encoder *encoder, struct site *site, const uint32_t *place,
                        const union stream_header *event)
{
    const struct warp_kind *kind = &warp_kinds[event->kind];
    const unsigned long long *args = (const unsigned long long *)(event + 1);
    const unsigned long long *listed = args + kind->arg_count;
    uint64_t warp = (uint64_t)event->block << 5 | event->warp;
    unsigned changes = (warp != encoder->warp ? TRACE_NEW_WARP : 0) |
                       (update_lanes(site, event, listed) ? TRACE_NEW_LANES : 0);
    for (size_t i = 0; i < kind->arg_count; i++)
        changes |= widen(args[i]) != site->args[i] ? TRACE_NEW_ARGS : 0;

    uint8_t *at = write_varint(encoder->at, site->number << TRACE_SITE_SHIFT | changes);
    if (place) {
        uint32_t fields[] = { place[0], place[1], event->kind, event->flags, event->size_bytes };
        for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
            at = write_varint(at, fields[i]);
    }
    if (changes & TRACE_NEW_WARP)
        at = write_delta(at, warp, encoder->warp);
    encoder->warp = warp;
    if (changes & TRACE_NEW_LANES)
        at = write_lanes(at, site, kind);
    if (kind->has_addresses) {
        at = write_delta(at, widen(event->words[2]), site->base);
        site->base = widen(event->words[2]);
    }
    for (size_t i = 0; (changes & TRACE_NEW_ARGS) && i < kind->arg_count; i++) {
        at = write_delta(at, widen(args[i]), site->args[i]);
        site->args[i] = widen(args[i]);
    }
    if (event->flags & WARP_HAS_VALUES)
        at = write_values(at, event,
                          listed + (event->lists_addresses ? __builtin_popcount(event->lanes) : 0));
    encoder->at = at;
}

void encoder_add(struct encoder *encoder, const struct encoder_sink *sink,
                 const union stream_header *event)
{
    if (encoder->site_count == TRACE_MAX_SITES ||
        encoder->at > encoder->record + sizeof(encoder->record) - MAX_EVENT_BYTES)
        encoder_flush(encoder, sink);
    uint64_t key = (uint64_t)event->instruction << 16 | (uint64_t)event->kind << 9 |
                   (uint64_t)event->size_bytes << 3 | event->flags;
    uint16_t *entry = find_site(encoder, key);
    uint32_t place[2];
    bool is_new = !*entry;
    if (is_new) {
        bool is_wanted = sink->locate(sink->context, (uint32_t)event->instruction * 16, event->kind,
                                      &place[0], &place[1]);
        encoder->sites[encoder->site_count] =
            (struct site){ .key = key, .number = is_wanted ? encoder->numbered_count++ : LEFT_OUT };
        *entry = (uint16_t)++encoder->site_count;
    }
    struct site *site = &encoder->sites[*entry - 1];
    if (site->number != LEFT_OUT)
        write_event(encoder, site, is_new ? place : NULL, event);
}

void encoder_flush(struct encoder *encoder, const struct encoder_sink *sink)
{
    if (encoder->at > encoder->record)
        sink->emit(sink->context, encoder->record, (size_t)(encoder->at - encoder->record));
    encoder->at = encoder->record;
    encoder->warp = encoder->site_count = encoder->numbered_count = 0;
    memset(encoder->table, 0, sizeof(encoder->table));
}
