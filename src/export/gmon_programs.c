#include "export/gmon_programs.h"

#include <ctype.h>
#include <unistd.h>

struct gmon_function {
    uint64_t key; // of its name, as a trail has it
    uint64_t address;
    bool is_clone;
};

static uint64_t key_of(const char *text)
{
    return map_key_of(text, strlen(text), 0);
}

// gprof skips a local symbol such as parse.isra.0, and charges its code to the function before.
static bool is_known_to_gprof(const GElf_Sym *symbol, const char *name)
{
    if (GELF_ST_BIND(symbol->st_info) != STB_LOCAL)
        return true;
    for (name += strcspn(name, ".$"); *name == '.';) {
        static const char clone[] = ".constprop.";
        name += strncmp(name, clone, strlen(clone)) ? 1 : strlen(clone);
        if (!isdigit((unsigned char)*name))
            return false;
        name += strspn(name, "0123456789");
    }
    return !*name;
}

static int compare_functions(const void *left, const void *right)
{
    const struct gmon_function *a = left, *b = right;
    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return a->is_clone != b->is_clone ? COMPARE(a->is_clone, b->is_clone)
                                      : COMPARE(a->address, b->address);
}

static void list_functions(struct gmon_program *program)
{
    const struct symbol_table *table = &program->executable.table;
    vector_for_each (range, &table->functions.all) {
        GElf_Sym symbol;
        gelf_getsym(table->symbols, (int)range->item, &symbol);
        const char *name = elf_strptr(table->elf, table->names_section, symbol.st_name);
        if (!name || !is_known_to_gprof(&symbol, name))
            continue;
        autofree char *text = symbol_demangle(name);
        *vector_push(&program->functions) =
            (struct gmon_function){ key_of(text), range->start, strchr(name, '.') != NULL };
    }
    vector_sort(&program->functions, compare_functions);
}

static struct error *open_build(struct executable *executable, const char *path,
                                const char *build_id)
{
    struct error *error = executable_open(path, executable);
    if (!error && strcmp(symbol_file_build_id(executable->file), build_id) != 0)
        error = error_create("%s has been rebuilt since it was recorded, and a gmon file needs "
                             "the same build. Record it again, or put that build in the current "
                             "folder",
                             path);
    if (error) {
        executable_deinit(executable);
        *executable = (struct executable){ 0 };
    }
    return error;
}

// A trail may have come from another machine, along with its program.
static struct gmon_program *open_program(const struct name *name)
{
    struct gmon_program *program = xcalloc(1, sizeof(*program));
    program->path = xstrdup(name->module);
    program->error = open_build(&program->executable, name->module, name->build_id);
    if (program->error && *name->build_id) {
        autofree char *here = xasprintf("./%s", basename(name->module));
        autofree struct error *error = open_build(&program->executable, here, name->build_id);
        if (!error) {
            error_destroy(program->error);
            program->error = NULL;
            free(program->path);
            program->path = xstrdup(here);
        }
    }
    if (!program->error)
        list_functions(program);
    return program;
}

static bool is_in_executable(const struct name *name)
{
    if (*name->module != '/')
        return false;
    if (access(name->module, R_OK) == 0)
        return is_executable_file(name->module);
    return *name->build_id && !strstr(basename(name->module), ".so");
}

struct gmon_program *gmon_program_of(struct gmon_programs *programs, uint32_t name_index)
{
    const struct name *name = &programs->catalog->names[name_index];
    uint64_t key = map_key_of(name->module, strlen(name->module), key_of(name->build_id));
    const struct map_entry *known = map_find(&programs->by_module, key);
    if (known)
        return known->pointer;
    struct gmon_program *program = is_in_executable(name) ? open_program(name) : NULL;
    map_insert(&programs->by_module, key)->pointer = program;
    return program;
}

void gmon_programs_deinit(struct gmon_programs *programs)
{
    map_for_each (entry, &programs->by_module) {
        struct gmon_program *program = entry->pointer;
        if (!program)
            continue;
        executable_deinit(&program->executable);
        vector_deinit(&program->functions);
        error_destroy(program->error);
        free(program->path);
        free(program);
    }
    map_deinit(&programs->by_module);
}

static size_t first_with_key(const struct gmon_program *program, uint64_t key)
{
    size_t low = 0;
    for (size_t high = program->functions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (program->functions.items[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Static functions may share a name, and then their places in the source tell them apart.
uint64_t gmon_program_address(struct gmon_program *program, const struct name *name)
{
    uint64_t key = key_of(name->text), unplaced = 0;
    for (size_t i = first_with_key(program, key);
         i < program->functions.count && program->functions.items[i].key == key; i++) {
        uint64_t address = program->functions.items[i].address;
        struct symbol symbol;
        if (!*name->file || !symbol_file_find(program->executable.file, address, &symbol) ||
            (symbol.line == name->line && !strcmp(symbol.file, name->file)))
            return address;
        if (!*symbol.file && !unplaced)
            unplaced = address;
    }
    return unplaced;
}
