// Turns what nvdisasm prints into a listing, as docs/trail-format.md describes it.
#pragma once

#include "base/bytes.h"
#include "record/inspect/source_text.h"

enum {
    SASS_MAX_LISTING_BYTES = 32 << 20,
};

// Where a function lies in its cubin.
struct sass_function {
    const char *section;
    uint64_t start, size_bytes;
};

// `output` is from nvdisasm -c -gi -hex. It reads the source files that are named there. False if
// the output has none of the function's instructions, or more than a listing can hold.
bool sass_put_listing(const char *output, const struct sass_function *function,
                      struct source_texts *sources, byte_buffer *out);
