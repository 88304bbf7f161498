#include "record/code_cache.h"

#include "record/function_names.h"
#include "record/host_clock.h"
#include "record/jit_code.h"
#include "symbols/unwind.h"

#include <malloc.h>

enum {
    MAX_BYTES = 32 << 20,
    BYTES_PER_KEY = 4 * sizeof(struct map_entry),
    HINT_COUNT = 4096,
    HINT_SHIFT = 14,
    // A first look into a unit of a large debug file takes milliseconds, and one stack can touch
    // dozens. They get half of the recorder's time, and no more than this at a stretch.
    MAX_READING_DEBT_NS = 5 * 1000 * 1000,
};

struct code_cache {
    struct map by_place; // of modules, so that processes share it
    size_t bytes;
    uint32_t mapping_hints[HINT_COUNT]; // by some bits of an address; checked at each use
    uint64_t debt_paid_ns;              // when the time spent on large debug files is made up for
    struct jit_code jit;
    struct code *jit_frame;
    // For the stack at hand.
    bool has_updated_jit, has_put_off_reading;
};

static struct code *code_create(size_t frame_count)
{
    struct code *code = xcalloc(1, sizeof(*code) + frame_count * sizeof(code->frames[0]));
    code->frame_count = (uint32_t)frame_count;
    return code;
}

static size_t bytes_of(struct code *code)
{
    return BYTES_PER_KEY + malloc_usable_size(code) + malloc_usable_size(code->rule);
}

static void forget(struct code_cache *cache, struct code *code)
{
    cache->bytes -= bytes_of(code);
    free(code->rule);
    free(code);
}

static void forget_all(struct code_cache *cache)
{
    map_for_each (entry, &cache->by_place)
        forget(cache, entry->pointer);
    map_deinit(&cache->by_place);
}

struct code_cache *code_cache_for_next_stack(struct modules *modules)
{
    if (!modules->code_cache) {
        modules->code_cache = xcalloc(1, sizeof(struct code_cache));
        modules->code_cache->jit_frame = code_create(1);
    }
    struct code_cache *cache = modules->code_cache;
    if (cache->bytes > MAX_BYTES)
        forget_all(cache);
    cache->has_updated_jit = cache->has_put_off_reading = false;
    modules->stack_count++;
    return cache;
}

void code_cache_destroy(struct code_cache *cache)
{
    if (!cache)
        return;
    forget_all(cache);
    jit_code_deinit(&cache->jit);
    free(cache->jit_frame);
    free(cache);
}

static struct sample_frame frame_of(struct names *names, uint32_t name, const struct scope *scope)
{
    bool has_line = scope && scope->file;
    return (struct sample_frame){
        .name = name,
        .file = names_id_of_text(names, NAME_LABEL, has_line ? scope->file : ""),
        .line = has_line ? scope->line : 0,
    };
}

static struct code *with_one_frame(struct sample_frame frame)
{
    struct code *code = code_create(1);
    code->frames[0] = frame;
    return code;
}

static struct code *with_inlined_frames(struct names *names, struct module *module,
                                        uint64_t address)
{
    uint32_t name = function_name_id(names, module, address, true);
    cleanup(scope_list_deinit) scope_list scopes = { 0 };
    if (module->file)
        symbol_file_scopes(module->file, address, &scopes);
    if (!scopes.count)
        return with_one_frame(frame_of(names, name, NULL));

    struct code *code = code_create(scopes.count);
    struct sample_frame *end = code->frames + scopes.count, *frame = end;
    *--frame = frame_of(names, name, &scopes.items[0]);
    for (const struct scope *copy = scopes.items + 1; copy < scopes.items + scopes.count; copy++) {
        name = function_name_id_of_copy(names, module, copy);
        // gcc splits a function, and then inlines the piece again, at the function's own line.
        bool is_rejoined =
            name == frame->name && (!frame->line || frame->line == copy->defining_line);
        bool is_inlined = !is_rejoined || frame->is_inlined;
        frame -= !is_rejoined;
        *frame = frame_of(names, name, copy);
        frame->is_inlined = is_inlined;
    }
    code->frame_count = (uint32_t)(end - frame);
    memmove(code->frames, frame, code->frame_count * sizeof(*frame));
    return code;
}

static struct code *describe(struct names *names, struct module *module, uint64_t address,
                             bool is_return_address, bool is_rough)
{
    struct symbol_file *file = module->file;
    struct unwind_rule *rule = NULL;
    if (file && is_return_address && symbol_file_is_planted_return(file, address)) {
        rule = unwind_rule_for_first_frame();
    } else if (file) {
        address -= is_return_address; // a call may be its function's last instruction
        rule = symbol_file_unwind_rule(file, address);
    }
    struct code *code;
    if (unwind_rule_is_for_signal(rule))
        code = with_one_frame(sample_frame_named(names, "[signal]"));
    else if (is_rough)
        code =
            with_one_frame(frame_of(names, function_name_id(names, module, address, false), NULL));
    else
        code = with_inlined_frames(names, module, address);
    code->rule = rule;
    code->is_rough = is_rough;
    return code;
}

// The result replaces `known`, which is NULL or rough.
static struct code *look_up(struct code_cache *cache, const struct sample_origin *origin,
                            struct module *module, uint64_t address, bool is_return_address,
                            struct code *known)
{
    if (known && cache->has_put_off_reading)
        return known;
    struct symbol_file *file = modules_symbols_so_far(origin->modules, module, origin->pid);
    bool is_large = file && symbol_file_is_large(file);
    uint64_t start_ns = is_large ? host_clock_now().ns : 0;
    cache->has_put_off_reading |= is_large && cache->debt_paid_ns > start_ns + MAX_READING_DEBT_NS;
    bool is_rough = module->load || (is_large && cache->has_put_off_reading) ||
                    !module_affords(module, address - is_return_address);
    if (known && is_rough)
        return known;

    struct code *code = describe(origin->names, module, address, is_return_address, is_rough);
    if (is_large && !is_rough)
        cache->debt_paid_ns = (cache->debt_paid_ns > start_ns ? cache->debt_paid_ns : start_ns) +
                              2 * (host_clock_now().ns - start_ns);
    cache->bytes += bytes_of(code);
    if (known)
        forget(cache, known);
    return code;
}

static bool holds(const struct mapping *mapping, uint64_t address, uint32_t layout)
{
    return mapping->low <= address && address < mapping->high && mapping->first_layout <= layout &&
           layout <= mapping->last_layout;
}

static const struct mapping *mapping_at(struct code_cache *cache, const struct address_space *space,
                                        uint64_t address)
{
    const struct mapping *all = space->mappings.items;
    uint32_t *hint = &cache->mapping_hints[(address >> HINT_SHIFT) % HINT_COUNT];
    if (*hint < space->mappings.count && holds(&all[*hint], address, space->sites_layout))
        return &all[*hint];
    for (uint32_t i = 0; i < space->mappings.count; i++)
        if (holds(&all[i], address, space->sites_layout))
            return &all[*hint = i];
    return NULL;
}

static const struct code *jit_code_at(struct code_cache *cache, const struct sample_origin *origin,
                                      uint64_t address)
{
    struct sample_frame *frame = cache->jit_frame->frames;
    if (!cache->has_updated_jit) {
        jit_code_update(&cache->jit, origin->modules->sink, origin->pid);
        *frame = frame_of(origin->names, 0, NULL);
        cache->has_updated_jit = true;
    }
    return jit_code_name_id(&cache->jit, origin->names, origin->pid, address, &frame->name)
               ? cache->jit_frame
               : NULL;
}

const struct code *code_cache_find(struct code_cache *cache, const struct sample_origin *origin,
                                   uint64_t address, bool is_return_address)
{
    const struct mapping *mapping = mapping_at(cache, origin->space, address - is_return_address);
    if (!mapping)
        return jit_code_at(cache, origin, address - is_return_address);
    if (!is_return_address)
        module_earn(mapping->module);
    address -= mapping->bias;
    uint64_t key = mapping->module->salt + 2 * address + is_return_address;
    struct map_entry *entry = map_find(&cache->by_place, key);
    struct code *known = entry ? entry->pointer : NULL;
    if (known && !known->is_rough)
        return known;
    struct code *code = look_up(cache, origin, mapping->module, address, is_return_address, known);
    map_insert(&cache->by_place, key)->pointer = code;
    return code;
}
