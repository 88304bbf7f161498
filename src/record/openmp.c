#include "record/openmp.h"

#include <fnmatch.h>
#include <inttypes.h>

// The path has no symbolic links, so it is not misled where libgomp.so.1 is one to LLVM's runtime.
static bool is_named(const struct module *module, const char *pattern)
{
    return !fnmatch(pattern, basename(module->path), FNM_EXTMATCH);
}

void openmp_meet_module(struct process *process, const struct module *module)
{
    if (process->recorder->inspector || !is_named(module, "libgomp?(-[0-9a-f]*).so*"))
        return;
    // Both have GCC's entry points, and the one that was loaded first gets the calls.
    vector_for_each (mapping, &process->space.mappings)
        if (is_named(mapping->module, "lib@(omp|iomp5)[.-]*"))
            return;
    sink_notice(process->recorder->sink,
                "OpenMP regions are not recorded: GCC's libgomp has no OMPT. To get them, run on "
                "LLVM's runtime, with no rebuild: LD_PRELOAD=libomp.so.5 ticktrail record ...");
}

static const struct mapping *current_mapping(const struct address_space *space, uint64_t address)
{
    vector_for_each (mapping, &space->mappings)
        if (mapping->last_layout == UINT32_MAX && mapping->low <= address &&
            address < mapping->high)
            return mapping;
    return NULL;
}

// Compilers move the body of a construct into a function of its own. gcc names that after the
// original, as clang does from 17 on. The length is 0 where nothing of the original is left.
static int length_of_original(const char *function)
{
    static const char *const suffixes[] = { " [clone ", "._omp_", ".omp_", "__omp_" };
    size_t length = strlen(function);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *suffix = strstr(function, suffixes[i]);
        if (suffix && (size_t)(suffix - function) < length)
            length = (size_t)(suffix - function);
    }
    return (int)length;
}

static char *describe(struct process *process, const char *text, uint64_t address)
{
    const struct mapping *mapping = current_mapping(&process->space, address);
    if (!mapping)
        return xstrdup(text);
    address -= mapping->bias;
    struct symbol_file *file =
        modules_symbols(&process->recorder->modules, mapping->module, process->pid);
    cleanup(scope_list_deinit) scope_list scopes = { 0 };
    autofree char *function = NULL;
    uint64_t start;
    if (file) {
        function = symbol_file_plain_name(file, address, &start);
        symbol_file_scopes(file, address, &scopes);
    }
    const struct scope *scope = scopes.count ? vector_last(&scopes) : NULL;
    if (scope && scope->linker_name) {
        free(function);
        function = symbol_demangle(scope->linker_name);
    }
    autofree char *place =
        scope && scope->file && scope->line
            ? xasprintf("%s:%u", basename(scope->file), scope->line)
            : xasprintf("%s+0x%" PRIx64, basename(mapping->module->path), address);
    int length = function ? length_of_original(function) : 0;
    return length ? xasprintf("%s in %.*s at %s", text, length, function, place)
                  : xasprintf("%s at %s", text, place);
}

void openmp_take_name(struct process *process, uint64_t number, struct cursor *payload)
{
    uint64_t return_address = get_varint(payload);
    autofree char *text = describe(process, get_text(payload), return_address - 1);
    plugin_names_add(&process->plugin_names, number, text);
}
