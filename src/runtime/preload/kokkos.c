// Kokkos loads the tool that a variable names, but no setting suits every version: see
// plugins/kokkos/offer.c. So nothing is set, and the plugin answers when Kokkos asks.

#include "runtime/preload/kokkos.h"

#include "runtime/preload/next.h"
#include "runtime/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static __typeof__(&getenv) _Atomic next_getenv;

__attribute__((constructor)) void kokkos_find_next_getenv(void)
{
    next_getenv = NEXT(getenv);
}

// An allocator may read its settings while it serves dlsym() itself, so this never calls that.
static char *look_up(const char *name)
{
    __typeof__(&getenv) next = next_getenv;
    if (next)
        return next(name);
    for (char **entry = environ; entry && *entry; entry++) {
        const char *rest = after_prefix(*entry, name);
        if (rest && *rest == '=')
            return (char *)rest + 1;
    }
    return NULL;
}

static __attribute__((noinline)) char *ask_plugin(const char *variable)
{
    int saved_errno = errno;
    char *path = look_up("TICKTRAIL_KOKKOS_PLUGIN");
    void *plugin = path ? NEXT(dlopen)(path, RTLD_NOW) : NULL;
    bool (*offers)(const char *) = plugin ? dlsym(plugin, "ticktrail_kokkos_offers") : NULL;
    if (path && !offers)
        dlerror(); // or the program would get that failure as its own
    char *value = offers && offers(variable) ? path : look_up(variable);
    errno = saved_errno;
    return value;
}

static bool is(const char *text, const char *wanted)
{
    const char *rest = after_prefix(text, wanted);
    return rest && !*rest;
}

EXPORT char *getenv(const char *name)
{
    if ((is(name, "KOKKOS_TOOLS_LIBS") || is(name, "KOKKOS_PROFILE_LIBRARY")) && runtime_is_on)
        return ask_plugin(name);
    return look_up(name);
}
