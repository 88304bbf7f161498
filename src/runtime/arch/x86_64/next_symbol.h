// Looks up the definition that follows one of the including library's own. It keeps errno.
#pragma once

#include "runtime/sys.h"

#include <dlfcn.h>

// Before glibc 2.36, dlsym() gives the oldest version of a function, and those of these have other
// types or do other things.
static inline const char *arch_current_version(const char *name)
{
    static const struct {
        const char *prefix, *version;
    } changed[] = {
        { "pthread_cond_wait", "GLIBC_2.3.2" }, { "pthread_cond_timedwait", "GLIBC_2.3.2" },
        { "timer_create", "GLIBC_2.3.3" },      { "lio_listio", "GLIBC_2.4" },
        { "posix_spawn", "GLIBC_2.15" },
    };
    for (size_t i = 0; i < sizeof(changed) / sizeof(*changed); i++)
        if (after_prefix(name, changed[i].prefix))
            return changed[i].version;
    return NULL;
}

static inline void *arch_next_symbol(const char *name)
{
    int saved_errno = errno;
    void *function = dlsym(RTLD_NEXT, name);
    const char *version = arch_current_version(name);
    if (version && function == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        function = dlvsym(RTLD_NEXT, name, version);
    errno = saved_errno;
    return function;
}
