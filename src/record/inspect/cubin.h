// A module's code, in a file in memory that nvdisasm can read.
#pragma once

#include "record/inspect/sass.h"

struct cubin {
    int fd; // -1 if it could not be kept
    uint64_t key;
    size_t size_bytes;
    unsigned user_count;
    struct Elf *elf;
};

// It starts with one user.
struct cubin *cubin_create(void);
void cubin_release(struct cubin *cubin);

void cubin_append(struct cubin *cubin, struct cursor piece);

// Returns the index of the function's symbol, or 0. The result lasts as long as the cubin.
uint32_t cubin_find(struct cubin *cubin, const char *name, struct sass_function *ret);
