#include "record/names.h"

#include "record/call_layouts.h"
#include "symbols/symbols.h"

enum {
    MAX_NAMES = 4 << 20
};

static uint64_t key_of(const struct name *name)
{
    uint64_t key = (uint64_t)name->line << 8 | name->kind;
    const char *texts[] = { name->text, name->module, name->build_id, name->file };
    for (size_t i = 0; i < COUNT_OF(texts) && texts[i]; i++)
        key = map_key_of(texts[i], strlen(texts[i]), key);
    return key;
}

uint32_t names_id(struct names *names, const struct name *name)
{
    const struct map_entry *known = map_find(&names->ids, key_of(name));
    if (known)
        return (uint32_t)known->value - 1;
    struct name stand_in = { .kind = name->kind, .text = "(too many names)" };
    if (names->ids.count >= MAX_NAMES) {
        sink_notice(names->sink,
                    "the program has used over 4 million different names, so later ones "
                    "are not told apart. Pass what varies as an argument");
        name = &stand_in;
    }
    struct map_entry *entry = map_insert(&names->ids, key_of(name));
    if (!entry->value) {
        entry->value = names->ids.count;
        sink_entry(
            names->sink,
            &(struct entry){ .type = ENTRY_NAME, .id = (uint32_t)entry->value - 1, .name = *name });
    }
    return (uint32_t)entry->value - 1;
}

void names_deinit(struct names *names)
{
    map_deinit(&names->ids);
}

struct plugin_name {
    uint32_t ids[NAME_KIND_COUNT]; // plus 1, once it has been used as that kind
    struct call_layout *layout;    // once it has been used as one
    char text[];
};

static void plugin_name_destroy(struct plugin_name *name)
{
    if (name)
        free(name->layout);
    free(name);
}

void plugin_names_add(struct plugin_names *plugin, uint64_t number, const char *text)
{
    if (!number)
        return;
    size_t size = strlen(text) + 1;
    struct plugin_name *name = xcalloc(1, sizeof(*name) + size);
    memcpy(name->text, text, size);
    struct map_entry *entry = map_insert(&plugin->by_number, number);
    plugin_name_destroy(entry->pointer);
    entry->pointer = name;
}

uint32_t plugin_names_id(struct plugin_names *plugin, struct names *names, uint64_t number,
                         enum name_kind kind)
{
    const struct map_entry *entry = map_find(&plugin->by_number, number);
    if (!entry)
        return names_id_of_text(names, kind, "(unnamed)");
    struct plugin_name *name = entry->pointer;
    if (!name->ids[kind]) {
        autofree char *demangled = kind == NAME_KERNEL ? symbol_demangle(name->text) : NULL;
        name->ids[kind] = names_id_of_text(names, kind, demangled ? demangled : name->text) + 1;
    }
    return name->ids[kind] - 1;
}

static __attribute__((noinline)) uint32_t
id_of_function(struct names *names, struct function_filter *filter, const char *text)
{
    autofree char *fields = xstrdup(text);
    char *rest = fields;
    struct name name = { .kind = NAME_FUNCTION, .module = "", .build_id = "", .file = "" };
    name.text = strsep(&rest, "\x1f");
    const char *line = strsep(&rest, "\x1f");
    if (rest) {
        name.line = (uint32_t)strtoul(line, NULL, 10);
        name.file = rest;
    }
    return function_filter_keeps(filter, &name) ? names_id(names, &name) : NAME_SKIPPED;
}

uint32_t plugin_names_function(struct plugin_names *plugin, struct names *names,
                               struct function_filter *filter, uint64_t number)
{
    const struct map_entry *entry = map_find(&plugin->by_number, number);
    if (!entry)
        return id_of_function(names, filter, "(unnamed)");
    struct plugin_name *name = entry->pointer;
    if (!name->ids[NAME_FUNCTION])
        name->ids[NAME_FUNCTION] = id_of_function(names, filter, name->text) + 1;
    return name->ids[NAME_FUNCTION] - 1;
}

const struct call_layout *plugin_names_layout(struct plugin_names *plugin, struct names *names,
                                              uint64_t number)
{
    const struct map_entry *entry = map_find(&plugin->by_number, number);
    struct plugin_name *name = entry ? entry->pointer : NULL;
    if (name && !name->layout)
        name->layout = call_layout_parse(names, name->text);
    return name ? name->layout : NULL;
}

void plugin_names_copy(struct plugin_names *to, const struct plugin_names *from)
{
    map_for_each (entry, &from->by_number)
        plugin_names_add(to, entry->key, ((const struct plugin_name *)entry->pointer)->text);
}

void plugin_names_deinit(struct plugin_names *plugin)
{
    map_for_each (entry, &plugin->by_number)
        plugin_name_destroy(entry->pointer);
    map_deinit(&plugin->by_number);
}
