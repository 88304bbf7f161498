#include "record/sampling/code_map.h"

#include "record/sampling/proc_files.h"

static void add(struct code_map *map, uint64_t address, uint64_t size, uint64_t file_offset,
                const char *path)
{
    size_t path_bytes = strlen(path) + 1;
    struct code_mapping *mapping = xcalloc(1, sizeof(*mapping) + path_bytes);
    *mapping = (struct code_mapping){ address, size, file_offset };
    memcpy(mapping->path, path, path_bytes);
    *vector_push(&map->unopened) = mapping;
}

void code_map_add(struct code_map *map, const struct code_mapping *mapping)
{
    // A JIT compiler makes anonymous ones all the time.
    if (strcmp(mapping->path, "//anon") != 0)
        add(map, mapping->address, mapping->size, mapping->file_offset, mapping->path);
}

void code_map_read(struct code_map *map, uint32_t pid)
{
    // The first thread's list is empty once that thread has left.
    tid_list tids = { 0 };
    proc_list_threads(pid, &tids);
    autofree char *text = NULL;
    for (size_t i = 0; i < tids.count && (!text || !*text); i++) {
        free(text);
        text = proc_text("/proc/%u/task/%u/maps", pid, tids.items[i]);
    }
    vector_deinit(&tids);

    // "low-high rwxp offset device inode   path"
    for (char *rest = text, *at; (at = strsep(&rest, "\n")) && *at;) {
        uint64_t low = strtoull(at, &at, 16);
        uint64_t high = strtoull(at + 1, &at, 16);
        if (strlen(at) < strlen(" rwxp") || at[3] != 'x')
            continue;
        uint64_t file_offset = strtoull(at + strlen(" rwxp"), &at, 16);
        const char *path = strpbrk(at, "/[");
        if (path)
            add(map, low, high - low, file_offset, path);
    }
}

void code_map_open(struct code_map *map, struct modules *modules, uint32_t pid)
{
    if (!map->unopened.count)
        return;
    vector_for_each (item, &map->unopened) {
        autofree struct code_mapping *seen = *item;
        struct mapping mapping;
        if (sample_mapping_of(modules, pid, seen->path, seen->address, seen->size,
                              seen->file_offset, &mapping))
            address_space_load(&map->space, mapping);
    }
    vector_deinit(&map->unopened);
    address_space_forget_before(&map->space, map->space.latest_layout);
    address_space_use_layout(&map->space, map->space.latest_layout);
}

void code_map_init_copy(struct code_map *map, const struct code_map *original)
{
    *map = (struct code_map){ 0 };
    address_space_init_copy(&map->space, &original->space);
    vector_for_each (mapping, &original->unopened)
        code_map_add(map, *mapping);
}

void code_map_deinit(struct code_map *map)
{
    address_space_deinit(&map->space);
    vector_for_each (mapping, &map->unopened)
        free(*mapping);
    vector_deinit(&map->unopened);
    *map = (struct code_map){ 0 };
}
