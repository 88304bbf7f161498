#include "timeline/wait_caller.h"

#include "base/memory.h"

#include <string.h>

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strncmp(text, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

// Skips the return type that the name of a template's instance starts with.
static const char *after_return_type(const char *symbol)
{
    const char *start = symbol;
    int depth = 0;
    for (const char *at = symbol; *at && (depth || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (*at == ' ' && !depth)
            start = at + 1;
    }
    return start;
}

static bool is_library(const struct name *function, const char *file)
{
    static const char *const modules[] = {
        "libc.so", "libc-2.",    "libpthread", "ld-linux", "ld-musl", "libgcc_s.",    "libstdc++.",
        "libc++.", "libc++abi.", "libgomp.",   "libomp.",  "[vdso]",  "libticktrail",
    };
    static const char *const scopes[] = { "std::", "__gnu_cxx::", "__gthread_" };
    if (starts_with_any(basename(function->module), modules, COUNT_OF(modules)))
        return true;
    // A standard header's code is compiled into the program, so only its file or name tells.
    return strstr(file, "/include/c++/") || (strstr(file, "/include/") && strstr(file, "/bits/")) ||
           starts_with_any(after_return_type(function->text), scopes, COUNT_OF(scopes));
}

const struct sample_frame *wait_caller(const struct timeline_catalog *catalog,
                                       const struct timeline_sample *wait)
{
    if (wait->depth < 2)
        return NULL;
    for (size_t i = wait->depth - 1; i--;) {
        const struct sample_frame *frame = &wait->frames[i];
        const struct name *function = &catalog->names[frame->name];
        const char *file = catalog->names[frame->file].text;
        if (!is_library(function, *file ? file : function->file))
            return frame;
    }
    return &wait->frames[wait->depth - 2];
}
