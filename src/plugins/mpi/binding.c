// Puts the plugin between a program and its MPI library, by changing the addresses that the
// program's modules have for the library's functions. The plugin exports none of MPI's names, so a
// program that looks for them finds what it would have found.
//
// Both MPI_X and PMPI_X are redirected, wherever they lead to the library itself. Each call so
// passes once, whether it comes from C, through Fortran bindings or through the program's own PMPI
// tool.
#include "plugins/mpi/functions.h"
#include "plugins/mpi/library.h"
#include "plugins/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scene {
    struct module_list modules;
    const struct module *library;
};

static bool has_other_definition(const struct scene *scene, const char *name)
{
    for (size_t i = 0; i < scene->modules.count; i++) {
        const struct module *module = &scene->modules.items[i];
        if (module != scene->library && module_symbol(module, name))
            return true;
    }
    return false;
}

static void *choose(const struct reference *reference, void *context)
{
    const struct scene *scene = context;
    const struct function *function = function_named(reference->name + (*reference->name == 'P'));
    if (!function || !function->real)
        return NULL;
    bool leads_to_library =
        *reference->place == module_symbol(scene->library, reference->name) ||
        (reference->may_be_unbound && !has_other_definition(scene, reference->name));
    return leads_to_library && *reference->place ? function->stand_in : NULL;
}

// What MPI asks of itself, as it does for files, is not the program's doing.
static bool is_part_of_library(const struct scene *scene, const struct module *module)
{
    const char *name = basename(module->path);
    return module == scene->library || !strncmp(name, "mca_", 4) || !strncmp(name, "libmca_", 7);
}

static void say(const char *what, const struct module *module)
{
    char text[512];
    snprintf(text, sizeof(text), "%s: %s", what, *module->path ? module->path : "the program");
    host->notice(text);
}

static void bind_new_modules(struct scene *scene, size_t old_count)
{
    static void *bound_init; // tells the library from any other
    for (size_t i = 0; i < scene->modules.count && bound_init; i++)
        if (module_symbol(&scene->modules.items[i], "PMPI_Init") == bound_init)
            scene->library = &scene->modules.items[i];

    const struct module *unknown = NULL; // unless it is a tool in front of the library
    for (size_t i = 0; i < scene->modules.count && !scene->library; i++) {
        const struct module *module = &scene->modules.items[i];
        void *init = module_symbol(module, "PMPI_Init");
        if (init && library_open(&scene->modules, module)) {
            functions_bind(module);
            scene->library = module;
            bound_init = init;
            old_count = 0;
        } else if (init && i >= old_count) {
            unknown = module;
        }
    }
    if (unknown && !scene->library)
        say("MPI calls are not recorded, since this has neither Open MPI's ABI nor MPICH's",
            unknown);

    for (size_t i = old_count; i < scene->modules.count && scene->library; i++) {
        const struct module *module = &scene->modules.items[i];
        if (!is_part_of_library(scene, module) && !module_redirect(module, choose, scene))
            say("some MPI calls are not recorded, since this could not be changed", module);
    }
}

// From the runtime, under the loader's lock. The first `old_count` modules are not new.
__attribute__((visibility("default"))) void ticktrail_mpi_loaded(size_t old_count)
{
    struct scene scene = { 0 };
    if (!names_init())
        return;
    if (module_list_read(&scene.modules))
        bind_new_modules(&scene, old_count);
    else
        host->notice("some MPI calls are not recorded, since memory ran out");
    free(scene.modules.items);
}
