#include "runtime/preload/callers.h"

#include "runtime/preload/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

// Looks for the module that has `address`, or if that is 0 for the one at `index`.
struct module {
    uintptr_t address;
    size_t index;
    uintptr_t low, high;
    char path[PATH_MAX];
};

static int find_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct module *module = context;
    bool is_found = !module->address && !module->index--;
    for (int i = 0; !is_found && i < info->dlpi_phnum; i++) {
        module->low = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        module->high = module->low + info->dlpi_phdr[i].p_memsz;
        is_found = info->dlpi_phdr[i].p_type == PT_LOAD && module->low <= module->address &&
                   module->address < module->high;
    }
    size_t length = 0;
    for (; is_found && info->dlpi_name[length] && length + 1 < PATH_MAX; length++)
        module->path[length] = info->dlpi_name[length];
    module->path[length] = '\0';
    return is_found;
}

static void *look_up(void *handle, const char *name, const char *version)
{
    return version ? dlvsym(handle, name, version) : dlsym(handle, name);
}

// In the module and what it needs.
static void find_in(const struct module *module, const char *name, const char *version,
                    struct callee *callee)
{
    void *handle = *module->path ? NEXT(dlopen)(module->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    callee->function = handle ? look_up(handle, name, version) : NULL;
    if (callee->function)
        callee->handle = handle;
    else if (handle)
        NEXT(dlclose)(handle);
}

struct callee callee_of(uintptr_t return_address, const char *name, const char *version)
{
    int saved_errno = errno;
    struct module module;
    module.address = return_address;
    bool is_in_module = dl_iterate_phdr(find_module, &module);
    struct callee callee = { .caller_low = is_in_module ? module.low : return_address,
                             .caller_high = is_in_module ? module.high : return_address + 1 };
    // In the loader's order. PyTorch's copy is in no global scope, since Python opens it privately.
    callee.function = look_up(RTLD_NEXT, name, version);
    if (!callee.function)
        find_in(&module, name, version, &callee);
    // After a tail call, the return address is that of the caller's caller.
    module.address = 0;
    for (size_t index = 0; !callee.function; index++) {
        module.index = index;
        if (!dl_iterate_phdr(find_module, &module))
            break;
        find_in(&module, name, version, &callee);
    }
    errno = saved_errno;
    return callee;
}
