// A library's constructors run before those of a preloaded one.
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void read_settings(void)
{
    printf("%s %s %s\n", getenv("EARLY"), getenv("EARLY_TOO"), getenv("EARL") ?: "unset");
}
