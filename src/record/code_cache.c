#include "record/code_cache.h"

#include <inttypes.h>

enum {
    MAX_ADDRESSES = 256 << 10
};

struct code_cache {
    struct map by_place;
};

static void forget_all(struct code_cache *cache)
{
    map_for_each (entry, &cache->by_place) {
        free(((struct code *)entry->pointer)->rule);
        free(entry->pointer);
    }
    map_deinit(&cache->by_place);
}

void code_cache_destroy(struct code_cache *cache)
{
    if (cache)
        forget_all(cache);
    free(cache);
}

static struct code *describe(const struct sample_origin *origin, struct module *module,
                             uint64_t address)
{
    struct symbol_file *file = modules_symbols(origin->modules, module, origin->pid);
    autofree char *by_offset = xasprintf("%s+0x%" PRIx64, basename(module->path), address);
    struct symbol symbol = { .name = by_offset, .file = "" };
    if (file)
        symbol_file_find(file, address, &symbol);
    struct name name = { NAME_FUNCTION, symbol.name,
                         module->path,  file ? symbol_file_build_id(file) : "",
                         symbol.file,   symbol.line };
    struct code *code = xcalloc(1, sizeof(*code) + sizeof(code->frames[0]));
    code->rule = file ? symbol_file_unwind_rule(file, address) : NULL;
    code->frames[code->frame_count++] =
        (struct sample_frame){ .name = names_id(origin->names, &name),
                               .file = names_id_of_text(origin->names, NAME_LABEL, "") };
    return code;
}

const struct code *code_cache_find(const struct sample_origin *origin, uint64_t address,
                                   bool is_return_address)
{
    address -= is_return_address;
    if (!origin->modules->code_cache)
        origin->modules->code_cache = xcalloc(1, sizeof(struct code_cache));
    struct code_cache *cache = origin->modules->code_cache;
    uint32_t layout = origin->space->sites_layout;
    vector_for_each (mapping, &origin->space->mappings) {
        if (address < mapping->low || mapping->high <= address || layout < mapping->first_layout ||
            mapping->last_layout < layout)
            continue;
        uint64_t offset = address - mapping->bias;
        if (cache->by_place.count >= MAX_ADDRESSES)
            forget_all(cache);
        struct map_entry *entry = map_insert(
            &cache->by_place, map_key_of(&offset, sizeof(offset), (uintptr_t)mapping->module));
        if (!entry->pointer)
            entry->pointer = describe(origin, mapping->module, offset);
        return entry->pointer;
    }
    return NULL;
}
