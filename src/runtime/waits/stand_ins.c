#include "runtime/waits/stand_ins.h"

#include <dlfcn.h>
#include <errno.h>

// The linker defines these.
extern HIDDEN struct next __start_ticktrail_next[], __stop_ticktrail_next[];

void *next_find(struct next *next)
{
    int saved_errno = errno;
    void *function = dlsym(RTLD_NEXT, next->name);
    // Before glibc 2.36 that finds the condition variables of 2002, which have another layout.
    if (after_prefix(next->name, "pthread_cond_") &&
        function == dlvsym(RTLD_NEXT, next->name, "GLIBC_2.2.5"))
        function = dlvsym(RTLD_NEXT, next->name, "GLIBC_2.3.2");
    errno = saved_errno;
    next->function = function;
    return function;
}

__attribute__((constructor)) static void find_all(void)
{
    for (struct next *next = __start_ticktrail_next; next < __stop_ticktrail_next; next++)
        next_of(next);
    // The program must not find the failure of a lookup that it never made.
    dlerror();
}
