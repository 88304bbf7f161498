// The part of a loaded file that holds an address.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct segment {
    uintptr_t start;
    size_t size_bytes;  // 0 if no file has the address
    const char *module; // its path, or "" for the program
};

struct segment segment_at(const void *address);
