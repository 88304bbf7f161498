#include "runtime/preload/mpi_loader.h"

#include "runtime/arch/x86_64/signals.h"
#include "runtime/plugin.h"
#include "runtime/preload/next.h"
#include "runtime/process.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>

#define PLUGIN_FILE "libticktrail-mpi.so"

struct search {
    size_t position;
    size_t old_count; // this many modules at the start of the list were there last time
    bool has_mpi;
};

static const char *file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

static int look_at(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    static unsigned long long adds, subs, count;
    struct search *search = context;
    if (!search->position) {
        if (module->dlpi_adds == adds)
            return 1;
        unsigned long long removed = module->dlpi_subs - subs;
        search->old_count = count > removed ? count - removed : 0;
        adds = module->dlpi_adds;
        subs = module->dlpi_subs;
    }
    count = ++search->position;
    if (search->position > search->old_count &&
        after_prefix(file_name(module->dlpi_name), "libmpi"))
        search->has_mpi = true;
    return 0;
}

// It lies beside the runtime.
static __attribute__((noinline)) void *open_plugin(void)
{
    Dl_info self;
    char path[PATH_MAX + sizeof(PLUGIN_FILE)];
    if (!dladdr(open_plugin, &self))
        return NULL;
    size_t folder_bytes = (size_t)(file_name(self.dli_fname) - self.dli_fname) % PATH_MAX;
    arch_copy(path, self.dli_fname, folder_bytes);
    arch_copy(path + folder_bytes, PLUGIN_FILE, sizeof(PLUGIN_FILE));
    void *plugin = NEXT(dlopen)(path, RTLD_NOW);
    void *entry = plugin ? dlsym(plugin, "ticktrail_mpi_loaded") : NULL;
    if (!entry && dlerror())
        ticktrail_plugin_host()->notice("MPI calls are not recorded: " PLUGIN_FILE
                                        " could not be loaded");
    return entry;
}

void mpi_loader_look(void)
{
    static bool has_opened;
    static void (*tell_plugin)(size_t old_count);
    struct search search = { 0 };
    if (!runtime_is_on || dl_iterate_phdr(look_at, &search))
        return;
    int saved_errno = errno;
    if (search.has_mpi && !has_opened) {
        has_opened = true; // first, since opening it comes back here
        tell_plugin = open_plugin();
    }
    if (tell_plugin)
        tell_plugin(search.old_count);
    errno = saved_errno;
}

// A program that was built with -pg has a __gmon_start__ of its own.
__attribute__((constructor)) static void look_at_start(void)
{
    runtime_start();
    mpi_loader_look();
}
