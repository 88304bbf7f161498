// NCCL's and RCCL's collectives and sends. They are in the runtime so that a program without them
// loads nothing more. Under a hidden version, they answer only code that was linked against them.

#include "runtime/preload/next.h"
#include "runtime/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>

enum {
    MAX_ROUTES = 256,
    NCCL_SYSTEM_ERROR = 2,
};

// None has more parameters, and each of those is an integer or a pointer. The words past a
// function's own are copies of whatever was there, and it does not look at them.
typedef uint64_t word;
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i
typedef int nccl_function(PARAMETERS);

// In plugins/nccl/calls.c.
typedef int nccl_tracer(const char *name, nccl_function *real, const word *arguments);

// A process may have several copies of the library, so it is the caller that decides.
static struct route {
    const char *_Atomic name; // set last
    uintptr_t caller_low, caller_high;
    nccl_function *real;
} routes[MAX_ROUTES];
static _Atomic size_t route_count;
static nccl_tracer *_Atomic tracer;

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

// In the module and what it needs. The handle is kept, so that the route stays good.
static void *find_in(const struct module *module, const char *name)
{
    void *handle = *module->path ? NEXT(dlopen)(module->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = handle ? dlsym(handle, name) : NULL;
    if (handle && !function)
        NEXT(dlclose)(handle);
    return function;
}

// In the loader's order. PyTorch's copy is in no global scope, since Python opens it privately.
static void *find_real(const char *name, struct module *caller)
{
    void *real = dlsym(RTLD_NEXT, name) ?: find_in(caller, name);
    // After a tail call, the return address is that of the caller's caller.
    caller->address = 0;
    for (size_t index = 0; !real; index++) {
        caller->index = index;
        if (!dl_iterate_phdr(find_module, caller))
            break;
        real = find_in(caller, name);
    }
    return real;
}

// No lock is held, since a constructor may get here while it has the loader's.
static __attribute__((noinline)) nccl_function *add_route(const char *name, uintptr_t address)
{
    int saved_errno = errno;
    struct module caller;
    caller.address = address;
    bool is_in_module = dl_iterate_phdr(find_module, &caller);
    uintptr_t low = is_in_module ? caller.low : address;
    uintptr_t high = is_in_module ? caller.high : address + 1;
    nccl_function *real = find_real(name, &caller);

    const char *path = tracer || !runtime_is_on ? NULL : getenv("TICKTRAIL_NCCL_PLUGIN");
    void *plugin = path ? NEXT(dlopen)(path, RTLD_NOW) : NULL;
    if (plugin)
        tracer = dlsym(plugin, "ticktrail_nccl_call");

    size_t index = real ? route_count++ : MAX_ROUTES;
    if (index < MAX_ROUTES) {
        routes[index].caller_low = low;
        routes[index].caller_high = high;
        routes[index].real = real;
        routes[index].name = name;
    }
    errno = saved_errno;
    return real;
}

static int call(const char *name, uintptr_t caller, const word *words)
{
    nccl_function *real = NULL;
    for (size_t i = 0; !real && i < route_count && i < MAX_ROUTES; i++)
        if (routes[i].name == name && routes[i].caller_low <= caller &&
            caller < routes[i].caller_high)
            real = routes[i].real;
    if (!real && !(real = add_route(name, caller)))
        return NCCL_SYSTEM_ERROR;
    nccl_tracer *trace = tracer;
    return trace ? trace(name, real, words)
                 : real(words[0], words[1], words[2], words[3], words[4], words[5], words[6],
                        words[7], words[8]);
}

#define STUB(name)                                                                                 \
    __asm__(".symver stub_" #name ", " #name "@TICKTRAIL_LINKED");                                 \
    EXPORT int stub_##name(PARAMETERS)                                                             \
    {                                                                                              \
        return call(#name, (uintptr_t)__builtin_return_address(0),                                 \
                    (word[]){ a, b, c, d, e, f, g, h, i });                                        \
    }

STUB(ncclAllGather)
STUB(ncclAllReduce)
STUB(ncclAlltoAll)
STUB(ncclAllToAll)
STUB(ncclAllToAllv)
STUB(ncclBcast)
STUB(ncclBroadcast)
STUB(ncclGather)
STUB(ncclGroupEnd)
STUB(ncclGroupStart)
STUB(ncclRecv)
STUB(ncclReduce)
STUB(ncclReduceScatter)
STUB(ncclScatter)
STUB(ncclSend)
