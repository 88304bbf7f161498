#include "base/memory.h"
#include "symbols/symbols.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1 // or it declares its own
#include <libiberty/demangle.h>

enum {
    // The demangler's own limit is 1 KB, which CUTLASS's kernels exceed. Its stack grows with the
    // name.
    MAX_MANGLED_BYTES = 16 << 10
};

// What compilers append to a function's name, each with or without a number. Any other suffix
// stays as it is: it marks code of its own, such as an OpenMP region.
static const struct suffix {
    const char *text;
    bool is_kept;
} suffixes[] = {
    { ".part", true },     { ".isra", false },     { ".constprop", false },
    { ".cold", false },    { ".lto_priv", false }, { ".localalias", false },
    { ".llvm", false },    { ".__uniq", false },   { ".specialized", false },
    { ".argelim", false }, { ".argprom", false },
};

static size_t size_without_number(const char *name, size_t size)
{
    size_t digits = size;
    while (digits && name[digits - 1] >= '0' && name[digits - 1] <= '9')
        digits--;
    return digits < size && digits > 1 && name[digits - 1] == '.' ? digits - 1 : size;
}

static const struct suffix *last_suffix(const char *name, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t length = strlen(suffixes[i].text);
        if (size > length && !memcmp(name + size - length, suffixes[i].text, length))
            return &suffixes[i];
    }
    return NULL;
}

char *symbol_demangle(const char *linker_name)
{
    // A symbol table spells versions out: memcpy@@GLIBC_2.14.
    const char *version = *linker_name ? strchr(linker_name + 1, '@') : NULL;
    size_t size = version ? (size_t)(version - linker_name) : strlen(linker_name);

    // From the right, because a mangled name may have dots of its own.
    autofree char *kept = xcalloc(size + 1, 1);
    char *kept_start = kept + size;
    for (;;) {
        size_t unnumbered = size_without_number(linker_name, size);
        const struct suffix *suffix = last_suffix(linker_name, unnumbered);
        if (!suffix) {
            // A number alone tells nested or merged static functions of one name apart.
            if (!memchr(linker_name, '.', unnumbered))
                size = unnumbered;
            break;
        }
        size_t start = unnumbered - strlen(suffix->text);
        if (suffix->is_kept) {
            kept_start -= size - start;
            memcpy(kept_start, linker_name + start, size - start);
        }
        size = start;
    }

    autofree char *plain = xstrndup(linker_name, size);
    autofree char *demangled = size <= MAX_MANGLED_BYTES
                                   ? cplus_demangle_v3(plain, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT)
                                   : NULL;
    return xasprintf("%s%s", demangled ? demangled : plain, kept_start);
}
