#include "record/rocm_sdk.h"

#include "base/memory.h"

char *rocm_find_sdk(void)
{
    const char *chosen = getenv(ROCM_SDK_VARIABLE);
    if (chosen && *chosen)
        return realpath(chosen, NULL);
    const char *root = getenv("ROCM_PATH");
    autofree char *own = xasprintf("%s/lib", root && *root ? root : "/opt/rocm");
    const char *folders[] = { own, "/usr/lib/x86_64-linux-gnu", "/usr/lib64" };
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(folders); i++) {
        autofree char *path = xasprintf("%s/librocprofiler-sdk.so", folders[i]);
        found = realpath(path, NULL);
    }
    return found;
}
