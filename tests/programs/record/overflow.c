// Writes past an allocation, for AddressSanitizer to find.
#include "scene.h"

NOINLINE void overrun(volatile char *bytes, int size)
{
    bytes[size] = 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    char *bytes = malloc(8);
    overrun(bytes, 7 + argc);
    free(bytes);
    return 0;
}
