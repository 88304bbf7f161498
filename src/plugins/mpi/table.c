#include "plugins/mpi/table.h"

#include "plugins/names.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 16
};

__attribute__((noinline)) void *allocate(size_t count, size_t size)
{
    int saved_errno = errno;
    void *memory = calloc(count, size);
    if (!memory)
        host->lost(1);
    errno = saved_errno;
    return memory;
}

static __attribute__((noinline)) bool grow(struct table *table)
{
    struct table larger = { NULL, table->count, 2 * table->capacity ?: FIRST_CAPACITY };
    larger.entries = allocate(larger.capacity, sizeof(*larger.entries));
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].key)
            *table_place(&larger, table->entries[i].key) = table->entries[i];
    free(table->entries);
    *table = larger;
    return true;
}

void **table_insert(struct table *table, uint64_t key)
{
    if (!key || (table->count >= table->capacity / 2 && !grow(table)))
        return NULL;
    struct table_entry *entry = table_place(table, key);
    table->count += !entry->key;
    entry->key = key;
    return &entry->value;
}

void table_remove(struct table *table, uint64_t key)
{
    struct table_entry *entry = table->count ? table_place(table, key) : NULL;
    if (!entry || !entry->key)
        return;
    *entry = (struct table_entry){ 0 };
    table->count--;
    // Those after it may have been passed on from its place.
    for (size_t i = (size_t)(entry - table->entries) + 1;; i++) {
        struct table_entry *next = &table->entries[i & (table->capacity - 1)];
        struct table_entry moved = *next;
        if (!moved.key)
            return;
        *next = (struct table_entry){ 0 };
        *table_place(table, moved.key) = moved;
    }
}

__attribute__((noinline)) void table_deinit(struct table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(table->entries[i].value);
    free(table->entries);
    *table = (struct table){ 0 };
}
