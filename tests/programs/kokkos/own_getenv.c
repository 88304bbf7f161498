// Stands in front of the C library's getenv(), and behind ticktrail's.
#include <stdlib.h>

char *getenv(const char *name)
{
    return (char *)name;
}
