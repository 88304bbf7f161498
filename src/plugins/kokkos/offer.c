// Decides whether to tell Kokkos that one of its variables names this plugin.
//
// Up to 3.6, Kokkos reads only KOKKOS_PROFILE_LIBRARY, and aborts if its command line names another
// tool. Later versions read KOKKOS_TOOLS_LIBS too, print a warning if the first is set, and abort
// if the two differ. One that was built without libdl warns of either. It is usually linked
// statically, with no symbol to look up, so its own texts show which it is.
#include "plugins/names.h"
#include "plugins/segment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"
#define NEW_VARIABLE "KOKKOS_TOOLS_LIBS"

// Not memmem(), where AddressSanitizer would object to reading between the program's constants.
static bool has_text(struct segment segment, const char *text)
{
    size_t length = strlen(text);
    const volatile char *bytes = (const char *)segment.start;
    for (size_t at = 0; at + length <= segment.size_bytes; at++) {
        size_t matched = 0;
        while (matched < length && bytes[at + matched] == text[matched])
            matched++;
        if (matched == length)
            return true;
    }
    return false;
}

static bool command_names_a_tool(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    size_t capacity = 0;
    bool is_named = false;
    while (file && !is_named && getdelim(&word, &capacity, '\0', file) > 0)
        is_named = strstr(word, "--kokkos-tools-lib") == word;
    free(word);
    if (file)
        fclose(file);
    return is_named;
}

// `variable` is the very pointer that was passed to getenv(), which lies among the caller's texts.
__attribute__((visibility("default"))) bool ticktrail_kokkos_offers(const char *variable)
{
    if (!names_init())
        return false;
    struct segment texts = segment_at(variable);
    bool is_new = !strcmp(variable, NEW_VARIABLE);
    if (!is_new && has_text(texts, NEW_VARIABLE))
        return false;
    if (!has_text(texts, "Unable to load KokkosP library")) {
        if (has_text(texts, "Raised by Kokkos::initialize("))
            host->notice("Kokkos is not recorded: it was built without Kokkos_ENABLE_LIBDL");
        return false;
    }
    // getenv() would come back here.
    if (secure_getenv(OLD_VARIABLE) || (is_new && secure_getenv(NEW_VARIABLE)) ||
        command_names_a_tool()) {
        host->notice("Kokkos is not recorded: its variables or flags already choose a tool");
        return false;
    }
    return true;
}
