// A set of numbered texts, each with a value. NULL is an empty one. Not thread-safe.
#pragma once

#include <errno.h>
#include <stdint.h>

struct known {
    uint64_t number;
    const char *text;
    uint64_t value;
};

// Finds it, or adds it with a value of 0. It lasts as long as the process. NULL without memory.
struct known *known_insert(void **set, uint64_t number, const char *text);

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

// Until the end of the scope.
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno
