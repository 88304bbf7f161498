#include "record/address_space.h"

#include "record/function_names.h"

enum {
    MAX_SITES = 4 << 20,
    // Without symbols, an entry hook this far into its function is taken for an inlined copy's.
    MAX_PROLOGUE_BYTES = 256,
};

// In `sites`, the first entry hook of the function that starts at an address.
#define FIRST_ENTRY_KEY (1ULL << 63)
// A site that --only or --skip leaves out, and what address_space_function() and
// address_space_caller() have found.
#define SKIPPED_KEY (1ULL << 62)
#define FUNCTION_KEY (1ULL << 61)
#define CALLER_KEY (1ULL << 60)

bool address_space_load(struct address_space *space, struct mapping mapping)
{
    bool replaces = false;
    vector_for_each (old, &space->mappings) {
        if (old->last_layout != UINT32_MAX || old->high <= mapping.low || mapping.high <= old->low)
            continue;
        if (old->module == mapping.module && old->bias == mapping.bias)
            return false;
        old->last_layout = space->latest_layout;
        replaces = true;
    }
    mapping.first_layout = space->latest_layout += replaces;
    mapping.last_layout = UINT32_MAX;
    *vector_push(&space->mappings) = mapping;
    if (space->has_unknown_sites)
        map_deinit(&space->sites);
    space->has_unknown_sites = false;
    return replaces;
}

void address_space_forget_before(struct address_space *space, uint32_t layout)
{
    size_t kept = 0;
    vector_for_each (mapping, &space->mappings)
        if (mapping->last_layout >= layout)
            space->mappings.items[kept++] = *mapping;
    space->mappings.count = kept;
}

void address_space_use_layout(struct address_space *space, uint32_t layout)
{
    if (layout != space->sites_layout)
        map_deinit(&space->sites);
    space->sites_layout = layout;
}

struct lookup {
    struct address_space *space;
    struct modules *modules;
    struct names *names;
    uint32_t pid;
    struct hot *hot; // NULL unless the places are those of hooks
};

struct place {
    const struct mapping *mapping;
    struct symbol_file *file;
    bool has_symbol;
    struct symbol symbol;
};

static const struct mapping *mapping_at(const struct address_space *space, uint64_t address)
{
    const struct mapping *found = NULL;
    uint32_t layout = space->sites_layout;
    vector_for_each (mapping, &space->mappings)
        if (mapping->low <= address && address < mapping->high && mapping->first_layout <= layout &&
            layout <= mapping->last_layout)
            found = mapping;
    return found;
}

static struct place locate(const struct lookup *lookup, uint64_t address)
{
    struct place place = { .mapping = mapping_at(lookup->space, address) };
    if (place.mapping)
        place.file = modules_symbols(lookup->modules, place.mapping->module, lookup->pid);
    place.has_symbol =
        place.file && symbol_file_find(place.file, address - place.mapping->bias, &place.symbol);
    return place;
}

static uint32_t name_of(const struct lookup *lookup, const struct place *place, uint64_t address)
{
    if (!place->mapping) {
        lookup->space->has_unknown_sites = true;
        sink_notice(lookup->modules->sink,
                    "some calls are in code whose loading went unnoticed, and are shown as "
                    "(unknown code). Link that library with $(ticktrail flags)");
        return names_id_of_text(lookup->names, NAME_FUNCTION, "(unknown code)");
    }
    struct module *module = place->mapping->module;
    uint32_t id = function_name_id(lookup->names, module, address - place->mapping->bias, true);
    if (lookup->hot) {
        struct name name;
        char *text = function_name(module, address - place->mapping->bias, &name);
        name.module = module->load_path; // as ldd shows it
        map_insert(&lookup->hot->modules, (uintptr_t)module);
        hot_meet(lookup->hot, id, &name, place->has_symbol);
        free(text);
    }
    return id;
}

// -finstrument-functions also puts hooks around inlined copies, which share their host's frame.
static struct site site_inside_frame(const struct lookup *lookup, const struct site_query *query)
{
    struct site site = { .frame_offset = 8 };
    struct place host = locate(lookup, query->address - 1);
    struct frame_rule rule;
    if (host.file &&
        symbol_file_frame_rule(host.file, query->address - host.mapping->bias, &rule)) {
        site.frame_offset = rule.offset;
        site.from_frame_pointer = rule.from_frame_pointer;
    }
    uint32_t host_name = host.has_symbol ? name_of(lookup, &host, query->address - 1) : 0;

    // A function's address can be that of a PLT entry in another module, which has no symbol.
    struct place own = locate(lookup, query->function);
    bool is_host = host.has_symbol && !own.has_symbol && own.mapping != host.mapping;
    site.name = is_host ? host_name : name_of(lookup, &own, query->function);

    if (!host.has_symbol) {
        site.is_inlined = query->address - query->function > MAX_PROLOGUE_BYTES;
    } else if (site.name != host_name) {
        site.is_inlined = true;
    } else if (query->is_entry) {
        // A recursive function can be inlined into itself, and its own entry runs first.
        uint64_t key = FIRST_ENTRY_KEY | (host.mapping->bias + host.symbol.start);
        site.is_inlined = map_insert(&lookup->space->sites, key)->value++ != 0;
    }
    if (site.is_inlined && host.has_symbol)
        hot_function(lookup->hot, host_name)->has_inlined_hooks = true;
    return site;
}

struct site address_space_site(struct address_space *space, struct modules *modules,
                               struct names *names, const struct site_query *query)
{
    const struct map_entry *known = map_find(&space->sites, query->address);
    if (!known)
        known = map_find(&space->sites, SKIPPED_KEY | query->address);
    if (known)
        return site_of(known);
    if (space->sites.count >= MAX_SITES)
        map_deinit(&space->sites);

    struct lookup lookup = { space, modules, names, query->pid, query->hot };
    struct site site = { 0 };
    if (query->function) {
        site = site_inside_frame(&lookup, query);
    } else {
        struct place place = locate(&lookup, query->address - 1);
        site.name = name_of(&lookup, &place, query->address - 1);
    }
    site.is_skipped = hot_function(query->hot, site.name)->is_skipped;
    uint64_t key = (site.is_skipped ? SKIPPED_KEY : 0) | query->address;
    if (key)
        memcpy(&map_insert(&space->sites, key)->value, &site, sizeof(site));
    return site;
}

uint32_t address_space_function(struct address_space *space, struct modules *modules,
                                struct names *names, uint32_t pid, uint64_t address)
{
    uint64_t key = FUNCTION_KEY | (address & WIRE_48_BITS);
    const struct map_entry *known = map_find(&space->sites, key);
    if (known)
        return (uint32_t)known->value;
    if (space->sites.count >= MAX_SITES)
        map_deinit(&space->sites);
    struct lookup lookup = { space, modules, names, pid, NULL };
    struct place place = locate(&lookup, address);
    uint32_t name = place.has_symbol ? name_of(&lookup, &place, address) : NO_FUNCTION;
    space->has_unknown_sites |= !place.mapping;
    map_insert(&space->sites, key)->value = name;
    return name;
}

// The innermost copy around the address that has hooks of its own, or else the host.
static uint32_t inlined_caller(const struct lookup *lookup, uint64_t address, uint32_t host,
                               uint32_t inlined_callee)
{
    struct place place = locate(lookup, address);
    cleanup(scope_list_deinit) scope_list scopes = { 0 };
    if (place.file)
        symbol_file_scopes(place.file, address - place.mapping->bias, &scopes);
    for (size_t i = scopes.count; i-- > 1;) {
        uint32_t name =
            function_name_id_of_copy(lookup->names, place.mapping->module, &scopes.items[i]);
        const struct hot_function *copy = hot_function(lookup->hot, name);
        bool is_callee = i + 1 == scopes.count && name == inlined_callee;
        if (!is_callee && copy->has_hooks && !copy->is_skipped)
            return name;
    }
    return host;
}

uint32_t address_space_caller(struct address_space *space, struct modules *modules,
                              struct names *names, const struct caller_query *query)
{
    uint64_t address = (query->return_address - 1) & WIRE_48_BITS;
    // Reading the debug data of, say, the C library would keep the program waiting at a full ring.
    if (!map_find(&space->sites, FUNCTION_KEY | address)) {
        const struct mapping *mapping = mapping_at(space, address);
        if (mapping && !map_find(&query->hot->modules, (uintptr_t)mapping->module) &&
            space->sites.count < MAX_SITES)
            map_insert(&space->sites, FUNCTION_KEY | address)->value = NO_FUNCTION;
    }
    uint32_t name = address_space_function(space, modules, names, query->pid, address);
    if (name == NO_FUNCTION || !hot_function(query->hot, name)->has_inlined_hooks)
        return name;
    const struct map_entry *known = map_find(&space->sites, CALLER_KEY | address);
    if (known)
        return (uint32_t)known->value;
    struct lookup lookup = { space, modules, names, query->pid, query->hot };
    name = inlined_caller(&lookup, address, name, query->inlined_callee);
    map_insert(&space->sites, CALLER_KEY | address)->value = name;
    return name;
}

void address_space_init_copy(struct address_space *space, const struct address_space *original)
{
    *space = (struct address_space){ 0 };
    vector_for_each (mapping, &original->mappings)
        if (mapping->last_layout == UINT32_MAX)
            *vector_push(&space->mappings) =
                (struct mapping){ mapping->low, mapping->high, mapping->bias, mapping->module, 0,
                                  UINT32_MAX };
}

void address_space_deinit(struct address_space *space)
{
    vector_deinit(&space->mappings);
    map_deinit(&space->sites);
}
