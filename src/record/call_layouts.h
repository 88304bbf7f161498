// Turns a call's parameters, as a plugin copied them, into arguments: see call_begin_packed() in
// runtime/plugin.h.
#pragma once

#include "record/names.h"

struct call_layout {
    uint32_t name;
    size_t count;
    struct packed_field {
        uint32_t name, type, offset, size;
    } fields[];
};

// The caller frees it. Fields that make no sense are left out.
struct call_layout *call_layout_parse(struct names *names, const char *text);

// Fields that lie outside `parameters` are left out.
struct args call_layout_unpack(const struct call_layout *layout, struct cursor parameters,
                               struct arg storage[static MAX_ARGS]);
