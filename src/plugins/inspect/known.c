#include "plugins/inspect/known.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    const struct known *a = left, *b = right;
    return a->number == b->number ? strcmp(a->text, b->text) : a->number < b->number ? -1 : 1;
}

struct known *known_insert(void **set, uint64_t number, const char *text)
{
    struct known **found = tfind(&(struct known){ .number = number, .text = text }, set, compare);
    if (found)
        return *found;
    size_t size = strlen(text) + 1;
    struct known *known = malloc(sizeof(*known) + size);
    if (!known)
        return NULL;
    *known = (struct known){ .number = number, .text = memcpy(known + 1, text, size) };
    if (tsearch(known, set, compare))
        return known;
    free(known);
    return NULL;
}
