// Allocation for the ticktrail command, which ends with a message when memory runs out.
// Nothing here may run in the traced process.
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Calls function(&variable) when the variable goes out of scope.
#define cleanup(function) __attribute__((__cleanup__(function)))
#define autofree cleanup(free_pointee)

static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

_Noreturn void out_of_memory(void);

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *xvasprintf(const char *format,
                                                                        va_list args);
