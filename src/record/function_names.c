#include "record/function_names.h"

#include "record/host_clock.h"

#include <inttypes.h>

// `early_names` goes from a function's start, plus 1, to its id and this flag.
#define IS_SETTLED (1ULL << 32)

static struct name name_in(const struct module *module, const char *text)
{
    return (struct name){ .kind = NAME_FUNCTION,
                          .text = text,
                          .module = module->path,
                          .build_id = module->file ? symbol_file_build_id(module->file) : "",
                          .file = "" };
}

// Leaves the name alone if no symbol covers the address.
static void describe(struct module *module, uint64_t address, struct name *name)
{
    struct symbol symbol;
    if (!module->file || !symbol_file_find(module->file, address, &symbol))
        return;
    name->text = symbol.name;
    name->file = symbol.file;
    name->line = symbol.line;
}

static void write_again(struct names *names, uint32_t id, const struct name *name)
{
    sink_entry(names->sink, &(struct entry){ .type = ENTRY_NAME, .id = id, .name = *name });
}

static void settle(struct names *names, struct module *module, struct map_entry *early)
{
    if (early->value & IS_SETTLED)
        return;
    struct name name = name_in(module, NULL);
    // A rationed module may have got its symbols from a server, and no more.
    uint64_t start;
    bool is_afforded = module_affords(module, early->key - 1);
    autofree char *text =
        is_afforded ? NULL : symbol_file_plain_name(module->file, early->key - 1, &start);
    name.text = text;
    if (is_afforded)
        describe(module, early->key - 1, &name);
    if (name.text)
        write_again(names, (uint32_t)early->value, &name);
    early->value |= IS_SETTLED;
    module->unsettled_count--;
}

static char *text_by_offset(const struct module *module, uint64_t start)
{
    return xasprintf("%s+0x%" PRIx64, basename(module->path), start);
}

// Static functions may share a name, so it is the offset that gets an id of its own.
static uint32_t name_early(struct names *names, struct module *module, uint64_t start,
                           const char *text)
{
    autofree char *by_offset = text_by_offset(module, start);
    struct name name = name_in(module, by_offset);
    uint32_t id = names_id(names, &name);
    name.text = text;
    if (strcmp(text, by_offset) != 0)
        write_again(names, id, &name);
    map_insert(&module->early_names, start + 1)->value = id;
    module->unsettled_count++;
    return id;
}

static char *plain_text(const struct module *module, uint64_t address, uint64_t *ret_start)
{
    *ret_start = address;
    char *text = module->file ? symbol_file_plain_name(module->file, address, ret_start) : NULL;
    // Its offsets differ from kernel to kernel, and tell nobody anything.
    if (!text && !strcmp(module->path, MODULE_VDSO))
        return xstrdup(MODULE_VDSO);
    return text ? text : text_by_offset(module, *ret_start);
}

char *function_name(struct module *module, uint64_t address, struct name *ret)
{
    uint64_t start;
    char *text = plain_text(module, address, &start);
    *ret = name_in(module, text);
    describe(module, address, ret);
    return text;
}

uint32_t function_name_id(struct names *names, struct module *module, uint64_t address,
                          bool may_read_debug_data)
{
    uint64_t start;
    autofree char *text = plain_text(module, address, &start);
    bool is_final = may_read_debug_data && !module->load;
    struct map_entry *early = map_find(&module->early_names, start + 1);
    if (early && is_final)
        settle(names, module, early);
    if (early)
        return (uint32_t)early->value;
    if (!is_final && start != UINT64_MAX)
        return name_early(names, module, start, text);
    struct name name = name_in(module, text);
    describe(module, address, &name);
    return names_id(names, &name);
}

uint32_t function_name_id_of_copy(struct names *names, struct module *module,
                                  const struct scope *copy)
{
    // The symbol is the better source: it may be an alias, and gcc's DWARF gives a static C++
    // function only its bare name.
    uint64_t start;
    autofree char *text =
        copy->own_code ? symbol_file_plain_name(module->file, copy->own_code, &start) : NULL;
    char *piece = text ? strstr(text, ".part.") : NULL;
    if (text && !piece)
        return function_name_id(names, module, copy->own_code, true);
    if (piece)
        *piece = '\0';
    else
        text = symbol_demangle(copy->linker_name ? copy->linker_name : "(unnamed)");
    struct name name = name_in(module, text);
    if (copy->defining_file) {
        name.file = copy->defining_file;
        name.line = copy->defining_line;
    }
    return names_id(names, &name);
}

void function_names_update(struct names *names, struct modules *modules, bool is_last_time)
{
    // The ring of a traced thread fills in a few milliseconds.
    const uint64_t end_ns = is_last_time ? UINT64_MAX : host_clock_now().ns + 2000000;
    modules_take_debug_data(modules, is_last_time);
    vector_for_each (each, &modules->open) {
        struct module *module = *each;
        if (module->load || !module->unsettled_count || (module->is_rationed && !is_last_time))
            continue;
        map_for_each (early, &module->early_names)
            if (!(early->value & IS_SETTLED) && host_clock_now().ns < end_ns)
                settle(names, module, early);
    }
}
