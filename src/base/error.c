#include "base/error.h"

#include "base/colour.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct error *error_with(int errno_value, const char *message)
{
    size_t size = strlen(message) + 1;
    struct error *error = xcalloc(1, sizeof(*error) + size);
    error->errno_value = errno_value;
    memcpy(error->message, message, size);
    return error;
}

struct error *error_create(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *message = xvasprintf(format, args);
    va_end(args);
    return error_with(0, message);
}

struct error *error_from_errno(int errno_value, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *subject = xvasprintf(format, args);
    va_end(args);
    autofree char *message = xasprintf("%s: %s", subject, strerror(errno_value));
    return error_with(errno_value, message);
}

void error_destroy(struct error *error)
{
    free(error);
}

static void say_in(enum colour shade, const char *message)
{
    autofree char *line = text_for_terminal(message);
    progress_clear();
    fprintf(stderr, "%sticktrail:%s %s\n", colour(stderr, shade), colour(stderr, COLOUR_END), line);
}

void error_report(struct error *error)
{
    say_in(COLOUR_BAD, error->message);
    error_destroy(error);
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *message = xvasprintf(format, args);
    va_end(args);
    say_in(COLOUR_STRONG, message);
}
