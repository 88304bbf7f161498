#include "base/map.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static struct map_entry *slot_for(const struct map *map, uint64_t key)
{
    size_t i = map_home(map, key);
    while (map->entries[i].key && map->entries[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->shift = 64 - (unsigned)__builtin_ctzl(map->capacity);
    map->entries = xcalloc(map->capacity, sizeof(*map->entries));
    map_for_each (entry, &old)
        *slot_for(map, entry->key) = *entry;
    free(old.entries);
}

struct map_entry *map_insert(struct map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct map_entry *entry = slot_for(map, key);
    if (!entry->key) {
        *entry = (struct map_entry){ .key = key };
        map->count++;
    }
    return entry;
}

void map_remove(struct map *map, struct map_entry *entry)
{
    // Later entries of the run move back, so that no search ends early at the hole.
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].key; i = (i + 1) & mask) {
        if (((i - map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].key = 0;
    map->count--;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

uint64_t map_key_of(const void *bytes, size_t size, uint64_t seed)
{
    uint64_t key = XXH3_64bits_withSeed(bytes, size, seed);
    return key ? key : 1;
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
    for (size_t i = entry ? (size_t)(entry - map->entries) + 1 : 0; i < map->capacity; i++)
        if (map->entries[i].key)
            return &map->entries[i];
    return NULL;
}
