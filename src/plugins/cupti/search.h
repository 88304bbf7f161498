// Finds CUPTI at run time, for the plugins that use it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Returns true to take this library from dlopen(). Otherwise it writes why not, to follow its path.
typedef bool cupti_accept(void *library, void *context, char *why, size_t why_size);

// Offers each CUPTI to `accept`, likeliest first. If none is taken, the user gets one notice that
// starts with `consequence`.
bool cupti_search(cupti_accept *accept, void *context, const char *consequence);
