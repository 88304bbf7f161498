#include "cli/installation.h"

#include "base/memory.h"

#include <errno.h>
#include <libgen.h>

struct error *installed_path(const char *relative, char **ret)
{
    autofree char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_from_errno(errno, "cannot find ticktrail's own files through /proc/self/exe");
    *ret = xasprintf("%s/%s", dirname(dirname(self)), relative);
    return NULL;
}
