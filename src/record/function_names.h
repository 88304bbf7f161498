// The names of a module's functions, which are the same for hooks and for samples.
//
// One that is given before the module's debug data has come keeps its id, and is written again.
#pragma once

#include "record/modules.h"
#include "record/names.h"

// For the code at the module's own address. Call modules_symbols() or its like first.
uint32_t function_name_id(struct names *names, struct module *module, uint64_t address,
                          bool may_read_debug_data);

// What that id stands for so far. The caller frees the result once it has done with `ret`.
char *function_name(struct module *module, uint64_t address, struct name *ret);

// For an inlined copy: that of the function's own code, whether or not it has any.
uint32_t function_name_id_of_copy(struct names *names, struct module *module,
                                  const struct scope *copy);

// Writes names again whose debug data has come. The last time, it may take a few seconds.
void function_names_update(struct names *names, struct modules *modules, bool is_last_time);
