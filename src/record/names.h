// Gives each distinct name an id, and writes it to the catalog.
#pragma once

#include "base/map.h"
#include "record/function_filter.h"
#include "record/sink.h"

// Start from { sink }.
struct names {
    struct sink *sink;
    struct map ids; // by a hash of the name, plus 1
};

uint32_t names_id(struct names *names, const struct name *name);

static inline uint32_t names_id_of_text(struct names *names, enum name_kind kind, const char *text)
{
    return names_id(names, &(struct name){ .kind = kind, .text = text });
}

void names_deinit(struct names *names);

// The numbers that one process's plugins use for texts. All zeros is an empty one.
struct plugin_names {
    struct map by_number;
};

void plugin_names_add(struct plugin_names *plugin, uint64_t number, const char *text);
uint32_t plugin_names_id(struct plugin_names *plugin, struct names *names, uint64_t number,
                         enum name_kind kind);
#define NAME_SKIPPED (UINT32_MAX - 1)
// For a text that also has a line and a file: see runtime/plugin.h. NAME_SKIPPED if the filter does
// not keep the function.
uint32_t plugin_names_function(struct plugin_names *plugin, struct names *names,
                               struct function_filter *filter, uint64_t number);
// NULL for an unknown number.
const struct call_layout *plugin_names_layout(struct plugin_names *plugin, struct names *names,
                                              uint64_t number);
void plugin_names_copy(struct plugin_names *to, const struct plugin_names *from);
void plugin_names_deinit(struct plugin_names *plugin);
