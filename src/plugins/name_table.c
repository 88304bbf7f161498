#include "plugins/name_table.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUCKET_BITS = 16
};

static struct entry {
    struct entry *next;
    const char *kind;
    const void *address;
    plugin_name name;
    char text[];
} * _Atomic buckets[1 << BUCKET_BITS];

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

static size_t bucket_of(struct name_key key, size_t length)
{
    uint64_t hash = mix((uintptr_t)key.kind, (uintptr_t)key.address);
    size_t at = 0;
    for (uint64_t word; at + sizeof(word) <= length; at += sizeof(word)) {
        memcpy(&word, key.text + at, sizeof(word));
        hash = mix(hash, word);
    }
    uint64_t rest = 0;
    for (; at < length; at++)
        rest = rest << 8 | (uint8_t)key.text[at];
    return mix(hash, rest) >> (64 - BUCKET_BITS);
}

plugin_name name_table_get(struct name_key key, plugin_name (*make)(struct name_key key))
{
    size_t length = strlen(key.text);
    struct entry *_Atomic *bucket = &buckets[bucket_of(key, length)];
    for (const struct entry *entry = *bucket; entry; entry = entry->next)
        if (entry->kind == key.kind && entry->address == key.address &&
            !strcmp(entry->text, key.text))
            return entry->name;

    int saved_errno = errno;
    plugin_name name = make(key);
    struct entry *entry = malloc(sizeof(*entry) + length + 1);
    errno = saved_errno;
    if (!entry)
        return name;
    *entry = (struct entry){ *bucket, key.kind, key.address, name };
    memcpy(entry->text, key.text, length + 1);
    while (!atomic_compare_exchange_weak(bucket, &entry->next, entry))
        continue;
    return name;
}
