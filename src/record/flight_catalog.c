#include "record/flight_catalog.h"

enum {
    BATCH_BYTES = 64 << 10
};

struct kept_entry {
    uint64_t key;
    uint64_t owner_key; // of the entry that it goes with, or 0
    bool has_ended;
    uint64_t used_until_ticks;
    byte_buffer bytes;
};

static uint64_t key_of(enum entry_type type, uint32_t id)
{
    return ((uint64_t)type + 1) << 32 | id;
}

void flight_catalog_add(struct flight_catalog *catalog, const struct entry *entry)
{
    if (entry->type == ENTRY_NAME || entry->type == ENTRY_NOTICE) {
        if (!catalog->lasting.count || vector_last(&catalog->lasting)->count > BATCH_BYTES)
            *vector_push(&catalog->lasting) = (byte_buffer){ 0 };
        put_entry(vector_last(&catalog->lasting), entry);
        return;
    }
    struct map_entry *slot = map_insert(&catalog->replaceable, key_of(entry->type, entry->id));
    struct kept_entry *kept = slot->pointer ? slot->pointer : xcalloc(1, sizeof(*kept));
    slot->pointer = kept;
    kept->key = slot->key;
    bool adds_to_device = entry->type == ENTRY_DEVICE_CLOCK || entry->type == ENTRY_GIVEN_NAME;
    if (!adds_to_device)
        kept->bytes.count = 0;
    put_entry(&kept->bytes, entry);
    if (entry->type == ENTRY_PROCESS)
        kept->has_ended = (kept->used_until_ticks = entry->process.end_ticks) != 0;
    else if (entry->type == ENTRY_THREAD)
        kept->owner_key = key_of(ENTRY_PROCESS, entry->thread.process);
    else if (entry->type == ENTRY_DEVICE)
        kept->owner_key = key_of(ENTRY_PROCESS, entry->device.process);
    else if (entry->type == ENTRY_WORKER)
        kept->owner_key = key_of(ENTRY_PROCESS, entry->id);
    else if (adds_to_device)
        kept->owner_key = key_of(ENTRY_DEVICE, entry->id);
}

static struct kept_entry *find(const struct flight_catalog *catalog, uint64_t key)
{
    const struct map_entry *slot = map_find(&catalog->replaceable, key);
    return slot ? slot->pointer : NULL;
}

static void use_until(struct kept_entry *kept, uint64_t ticks)
{
    if (kept && ticks > kept->used_until_ticks)
        kept->used_until_ticks = ticks;
}

void flight_catalog_use_thread(struct flight_catalog *catalog, uint32_t thread, uint64_t ticks,
                               bool has_ended)
{
    struct kept_entry *kept = find(catalog, key_of(ENTRY_THREAD, thread));
    if (kept)
        kept->has_ended |= has_ended;
    use_until(kept, ticks);
}

static bool is_needed(const struct flight_catalog *catalog, const struct kept_entry *kept,
                      uint64_t ticks)
{
    for (; kept; kept = find(catalog, kept->owner_key)) {
        if (kept->has_ended)
            return kept->used_until_ticks >= ticks;
        if (!kept->owner_key)
            return true;
    }
    return false;
}

static void destroy(struct kept_entry *kept)
{
    vector_deinit(&kept->bytes);
    free(kept);
}

void flight_catalog_forget_before(struct flight_catalog *catalog, uint64_t ticks)
{
    // A thread's last event can be a moment after the end of its process.
    map_for_each (slot, &catalog->replaceable) {
        const struct kept_entry *kept = slot->pointer;
        use_until(find(catalog, kept->owner_key), kept->used_until_ticks);
    }
    VECTOR(struct kept_entry *) old = { 0 };
    map_for_each (slot, &catalog->replaceable)
        if (!is_needed(catalog, slot->pointer, ticks))
            *vector_push(&old) = slot->pointer;
    vector_for_each (kept, &old) {
        map_remove(&catalog->replaceable, map_find(&catalog->replaceable, (*kept)->key));
        destroy(*kept);
    }
    vector_deinit(&old);
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE((*(struct kept_entry *const *)a)->key, (*(struct kept_entry *const *)b)->key);
}

void flight_catalog_write(const struct flight_catalog *catalog, struct trail_file *trail)
{
    vector_for_each (batch, &catalog->lasting)
        trail_file_entries(trail, batch);
    VECTOR(const struct kept_entry *) sorted = { 0 };
    map_for_each (slot, &catalog->replaceable)
        *vector_push(&sorted) = slot->pointer;
    vector_sort(&sorted, compare_keys);
    vector_for_each (kept, &sorted)
        trail_file_entries(trail, &(*kept)->bytes);
    vector_deinit(&sorted);
}

void flight_catalog_deinit(struct flight_catalog *catalog)
{
    vector_for_each (batch, &catalog->lasting)
        vector_deinit(batch);
    vector_deinit(&catalog->lasting);
    map_for_each (slot, &catalog->replaceable)
        destroy(slot->pointer);
    map_deinit(&catalog->replaceable);
}
