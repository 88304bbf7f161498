#include "cli/waits_option.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

struct error *parse_waits(const char *text, struct record_options *options)
{
    autofree char *list = xstrdup(text);
    char *rest = NULL;
    // An empty list is refused as the word that it is.
    char *word = strtok_r(list, ", ", &rest);
    for (word = word ? word : list; word; word = strtok_r(NULL, ", ", &rest)) {
        bool is_all = !strcasecmp(word, "all");
        bool is_locks = !strcasecmp(word, "locks");
        bool is_io = !strcasecmp(word, "io");
        if (!is_all && !is_locks && !is_io)
            return error_create("--waits takes locks, io or all, not '%s'", word);
        options->watches_locks |= is_all || is_locks;
        options->watches_io |= is_all || is_io;
    }
    return NULL;
}
