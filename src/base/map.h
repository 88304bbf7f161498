// A hash table from nonzero 64-bit keys to a number or a pointer, fast enough to consult for every
// event. All zeros is an empty one. Inserting and removing move the entries.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
    unsigned shift;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return (key * 0x9e3779b97f4a7c15) >> map->shift;
}

// NULL if the key is absent, as 0 always is.
static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    for (size_t i = map_home(map, key);; i = (i + 1) & (map->capacity - 1)) {
        if (!map->entries[i].key)
            return NULL;
        if (map->entries[i].key == key)
            return &map->entries[i];
    }
}

// Finds the key's entry, or adds one whose value is 0.
__attribute__((returns_nonnull)) struct map_entry *map_insert(struct map *map, uint64_t key);
void map_remove(struct map *map, struct map_entry *entry);
void map_deinit(struct map *map);

// A key that stands for these bytes. Chain calls through `seed` to combine several parts.
uint64_t map_key_of(const void *bytes, size_t size, uint64_t seed);

// The entry after `entry`, or the first one after NULL, in no useful order.
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration
#define map_for_each(entry, map)                                                                   \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
// NOLINTEND(bugprone-macro-parentheses)
