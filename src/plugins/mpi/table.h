// A hash table from nonzero keys to pointers. All zeros is an empty one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
    uint64_t key;
    void *value; // NULL if the key is 0
};

struct table {
    struct table_entry *entries;
    size_t count, capacity;
};

// The key's entry, or the empty one where it would go. The table must have a capacity.
static inline struct table_entry *table_place(const struct table *table, uint64_t key)
{
    for (size_t i = __builtin_bswap64(key * 0x9e3779b97f4a7c15);; i++) {
        struct table_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

static inline void *table_find(const struct table *table, uint64_t key)
{
    return table->count ? table_place(table, key)->value : NULL;
}

// Finds the key's value, or adds one that is NULL. Returns NULL if memory ran out.
void **table_insert(struct table *table, uint64_t key);
void table_remove(struct table *table, uint64_t key);
// Frees the values too.
void table_deinit(struct table *table);

// calloc(), which keeps errno, and counts a failure as a lost event.
void *allocate(size_t count, size_t size);
