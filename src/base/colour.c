#include "base/colour.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The terminal's own palette, so that they suit its background.
static const char *const escapes[] = {
    [COLOUR_END] = "\033[0m",   [COLOUR_STRONG] = "\033[1m",   [COLOUR_LABEL] = "\033[36m",
    [COLOUR_GOOD] = "\033[32m", [COLOUR_WARNING] = "\033[33m", [COLOUR_BAD] = "\033[1;31m",
};

const char *colour(FILE *stream, enum colour shade)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if ((refusal && *refusal) || !terminal || !*terminal || !strcmp(terminal, "dumb"))
        return "";
    // It may hold the cause of a failed write, which is reported at the end.
    int saved_errno = errno;
    bool is_terminal = isatty(fileno(stream));
    errno = saved_errno;
    return is_terminal ? escapes[shade] : "";
}
