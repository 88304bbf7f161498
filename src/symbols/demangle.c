#include "base/memory.h"
#include "symbols/symbols.h"

#include <string.h>

// From the C++ ABI, whose header is not C.
char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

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

    // Without the prefix, a C function named f would be read as the type float.
    autofree char *plain = xstrndup(linker_name, size);
    autofree char *demangled =
        !strncmp(plain, "_Z", 2) ? __cxa_demangle(plain, NULL, NULL, NULL) : NULL;
    return xasprintf("%s%s", demangled ? demangled : plain, kept_start);
}
