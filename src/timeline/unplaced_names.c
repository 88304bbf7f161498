#include "timeline/unplaced_names.h"

#include <sys/param.h>

#define SEVERAL UINT64_MAX

// The catalog keeps each text once.
static uint64_t key_of(const struct name *name)
{
    const char *const parts[] = { name->text, name->module, name->build_id };
    return map_key_of(parts, sizeof(parts), 0);
}

// For each name, the one to take in its place, plus 1, or else 0. The caller frees.
static uint32_t *find_placed_names(const struct catalog *catalog)
{
    const struct name *names = catalog->names.items;
    cleanup(map_deinit) struct map placed = { 0 };
    for (size_t i = 0; i < catalog->names.count; i++) {
        if (names[i].kind != NAME_FUNCTION || !*names[i].module || !*names[i].file)
            continue;
        struct map_entry *entry = map_insert(&placed, key_of(&names[i]));
        entry->value = entry->value ? SEVERAL : i + 1;
    }
    uint32_t *numbers = xcalloc(catalog->names.count, sizeof(*numbers));
    for (size_t i = 0; i < catalog->names.count; i++) {
        if (names[i].kind != NAME_FUNCTION || *names[i].file)
            continue;
        const struct map_entry *entry = map_find(&placed, key_of(&names[i]));
        numbers[i] = entry && entry->value != SEVERAL ? (uint32_t)entry->value : 0;
    }
    return numbers;
}

void unplaced_names_join(struct catalog *catalog, struct source *sources, size_t source_count)
{
    if (source_count < 2)
        return;
    autofree uint32_t *numbers = find_placed_names(catalog);
    autofree size_t *last_users = xcalloc(catalog->names.count, sizeof(*last_users)); // plus 1
    for (size_t i = 0; i < source_count; i++) {
        vector_for_each (name, &sources[i].names)
            if (name->kind_bit)
                last_users[name->index] = i + 1;
        vector_for_each (name, &sources[i].names) {
            uint32_t number = name->kind_bit ? numbers[name->index] : 0;
            // A trail that has both knows them to be two functions.
            if (!number || last_users[number - 1] == i + 1)
                continue;
            if (name->index < catalog->timings.count) {
                vector_extend_to(&catalog->timings, number);
                uint8_t *timings = catalog->timings.items;
                timings[number - 1] = MAX(timings[number - 1], timings[name->index]);
            }
            name->index = number - 1;
        }
    }
}
