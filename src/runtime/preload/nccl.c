// NCCL's and RCCL's collectives and sends. They are in the runtime so that a program without them
// loads nothing more. Under a hidden version, they answer only code that was linked against them.

#include "runtime/preload/callers.h"
#include "runtime/preload/next.h"
#include "runtime/session.h"

#include <dlfcn.h>
#include <errno.h>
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

static struct route {
    const char *_Atomic name; // set last
    struct callee callee;
} routes[MAX_ROUTES];
static _Atomic size_t route_count;
static nccl_tracer *_Atomic tracer;

// No lock is held, since a constructor may get here while it has the loader's.
static __attribute__((noinline)) nccl_function *add_route(const char *name, uintptr_t address)
{
    int saved_errno = errno;
    // Its handle is kept, so that the route stays good.
    struct callee callee = callee_of(address, name, NULL);
    const char *path = tracer || !runtime_is_on ? NULL : getenv("TICKTRAIL_NCCL_PLUGIN");
    void *plugin = path ? NEXT(dlopen)(path, RTLD_NOW) : NULL;
    if (plugin)
        tracer = dlsym(plugin, "ticktrail_nccl_call");

    size_t index = callee.function ? route_count++ : MAX_ROUTES;
    if (index < MAX_ROUTES) {
        routes[index].callee = callee;
        routes[index].name = name;
    }
    errno = saved_errno;
    return callee.function;
}

static int call(const char *name, uintptr_t caller, const word *words)
{
    nccl_function *real = NULL;
    for (size_t i = 0; !real && i < route_count && i < MAX_ROUTES; i++)
        if (routes[i].name == name && routes[i].callee.caller_low <= caller &&
            caller < routes[i].callee.caller_high)
            real = routes[i].callee.function;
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
