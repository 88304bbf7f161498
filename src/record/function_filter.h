// The patterns of --only and --skip. docs/hot-functions.md gives their syntax.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "record/sink.h"

struct function_pattern {
    char *typed; // for messages
    char *glob;
    unsigned fields; // what it is compared with
    bool is_skip, has_matched;
    size_t next_equal; // a position plus 1, in a chain from `plain_names`
};

// All zeros keeps every function.
struct function_filter {
    VECTOR(struct function_pattern) patterns;
    // A list may name thousands of functions, so only the others are tried one by one.
    struct map plain_names;
    VECTOR(size_t) others;
    bool has_only;
    // Gives a C++ name without its parameters and template arguments. May be NULL.
    char *(*plain_symbol)(const char *symbol);
};

// `argument` is a pattern, or @ and the path of a list of them.
struct error *function_filter_add(struct function_filter *filter, bool is_skip,
                                  const char *argument);
void function_filter_deinit(struct function_filter *filter);

// Ask once for each function, not for each call. The filter and any text but the name's may be
// NULL.
bool function_filter_keeps(struct function_filter *filter, const struct name *name);

void function_filter_say_unmatched(const struct function_filter *filter, struct sink *sink);
