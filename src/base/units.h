// Durations, sizes and counts as people type and read them.
#pragma once

#include "base/error.h"

#include <stdint.h>

// "30s", "1.5ms", "2min". The unit is required, except for 0. `option` names the flag in errors.
struct error *parse_duration(const char *option, const char *text, uint64_t *ret_ns);

// "4096", "64K", "1.5GB", "2MiB". Every unit is a power of 1024.
struct error *parse_size(const char *option, const char *text, uint64_t *ret_bytes);

// Returned by value, so that format_count(n).text can be an argument of printf().
struct short_text {
    char text[32];
};

struct short_text format_duration(uint64_t ns); // "12.3 ms"
struct short_text format_size(uint64_t bytes);  // "1.50 MB"
struct short_text format_count(uint64_t count); // "1,234,567"
