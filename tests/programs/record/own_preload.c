// A user's LD_PRELOAD library, which changes what puts() prints.
#include <stdio.h>

int puts(const char *text) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    return printf("[%s]\n", text);
}
