// Passes for the interpreter that $VERSION names, and has no other part of its interface.
#include <stdio.h>
#include <stdlib.h>

const char *Py_GetVersion(void)
{
    static char text[64];
    snprintf(text, sizeof(text), "%s (main) [GCC]", getenv("VERSION"));
    return text;
}

int main(void)
{
    return 0;
}
