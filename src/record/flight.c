#include "record/flight.h"

struct flight_chunk {
    struct flight_chunk *next;
    struct chunk_header header;
    uint8_t payload[];
};

static void append(struct flight_list *list, struct flight_chunk *chunk)
{
    chunk->next = NULL;
    *(list->first ? &list->last->next : &list->first) = chunk;
    list->last = chunk;
}

static void discard(struct flight *flight, struct flight_chunk *chunk)
{
    flight->size_bytes -= sizeof(*chunk) + chunk->header.payload_bytes;
    free(chunk);
}

static void clear(struct flight *flight, struct flight_list *list)
{
    for (struct flight_chunk *chunk; (chunk = list->first); discard(flight, chunk))
        list->first = chunk->next;
}

// A thread keeps its chunks from its last keyframe on, until it ends.
static void retire_oldest(struct flight *flight)
{
    struct flight_chunk *chunk = flight->newest.first;
    flight->newest.first = chunk->next;
    const struct chunk_header *header = &chunk->header;
    // Sensors are read while events wait in the rings, so theirs can be later than newer chunks'.
    if (header->kind != CHUNK_SENSORS && header->end_ticks > flight->from_ticks)
        flight->from_ticks = header->end_ticks;
    if (header->kind != CHUNK_THREAD) {
        discard(flight, chunk);
        return;
    }
    struct map_entry *entry = map_insert(&flight->older, (uint64_t)header->thread + 1);
    struct flight_list *older = entry->pointer ? entry->pointer : xcalloc(1, sizeof(*older));
    entry->pointer = older;
    if (header->flags & (CHUNK_KEYFRAME | CHUNK_ENDS_THREAD))
        clear(flight, older);
    if (header->flags & CHUNK_ENDS_THREAD) {
        free(older);
        map_remove(&flight->older, entry);
        discard(flight, chunk);
    } else {
        append(older, chunk);
    }
}

void flight_add(struct flight *flight, const struct chunk_header *header, const void *payload)
{
    struct flight_chunk *chunk = xcalloc(1, sizeof(*chunk) + header->payload_bytes);
    chunk->header = *header;
    memcpy(chunk->payload, payload, header->payload_bytes);
    flight->size_bytes += sizeof(*chunk) + header->payload_bytes;
    if (header->kind == CHUNK_WORK || header->kind == CHUNK_PENDING)
        clear(flight, &flight->pending);
    // Until now, and not until its last event: the chunk may stay for as long as a later one.
    if (header->flags & CHUNK_ENDS_THREAD)
        flight_catalog_use_thread(&flight->catalog, header->thread, header->clock_ticks, true);
    append(header->kind == CHUNK_PENDING ? &flight->pending : &flight->newest, chunk);
    while (flight->size_bytes > flight->max_bytes && flight->newest.first) {
        flight->is_cramped = true;
        retire_oldest(flight);
    }
}

void flight_forget_before(struct flight *flight, uint64_t ticks)
{
    while (flight->newest.first && flight->newest.first->header.end_ticks < ticks)
        retire_oldest(flight);
    if (ticks > flight->from_ticks)
        flight->from_ticks = ticks;
    flight_catalog_forget_before(&flight->catalog, flight->from_ticks);
}

static void write_list(const struct flight_list *list, struct trail_file *trail)
{
    for (const struct flight_chunk *chunk = list->first; chunk; chunk = chunk->next)
        trail_file_chunk(trail, chunk->header, chunk->payload);
}

void flight_write(const struct flight *flight, struct trail_file *trail)
{
    flight_catalog_write(&flight->catalog, trail);
    trail_file_flushed(trail, 0);
    // From here on, what fits on the disk is worth having.
    trail_file_keep(trail);
    map_for_each (entry, &flight->older)
        write_list(entry->pointer, trail);
    write_list(&flight->newest, trail);
    write_list(&flight->pending, trail);
    trail->old_clock = (struct moment){ 0 };
    trail_file_flushed(trail, flight->flushed_ticks);
}

void flight_deinit(struct flight *flight)
{
    clear(flight, &flight->newest);
    clear(flight, &flight->pending);
    map_for_each (entry, &flight->older) {
        clear(flight, entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&flight->older);
    flight_catalog_deinit(&flight->catalog);
}
