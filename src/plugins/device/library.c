#include "plugins/device/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

void *library_hold(const void *code)
{
    int saved_errno = errno;
    Dl_info found;
    void *handle = dladdr(code, &found) ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    errno = saved_errno;
    return handle ? handle : RTLD_DEFAULT;
}
