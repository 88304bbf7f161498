#include "report/layout.h"

#include "base/colour.h"
#include "base/text.h"
#include "report/report.h"
#include "report/short_names.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MIN_WIDTH = 60,
    PIPE_WIDTH = 120,
    MAX_WIDTH = 10000,
    LABEL_WIDTH = 12,
    MIN_NAME_WIDTH = 20,
    MAX_PLACE_WIDTH = 28
};

size_t output_width(void)
{
    const char *columns = getenv("COLUMNS");
    size_t width = columns ? strtoul(columns, NULL, 10) : 0;
    struct winsize size;
    if (!width && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        width = size.ws_col;
    return width ? MIN(MAX(width, MIN_WIDTH), MAX_WIDTH) : PIPE_WIDTH;
}

struct short_text format_percent(uint64_t part, uint64_t whole)
{
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.1f%%",
             whole ? 100 * (double)part / (double)whole : 0.0);
    return out;
}

struct counted_text format_counted(uint64_t count, const char *noun)
{
    int size = (int)strlen(noun);
    bool hisses = noun[size - 1] == 's' || (size > 1 && !strcmp(noun + size - 2, "ch"));
    const char *ending = count == 1 ? "" : hisses ? "es" : "s";
    if (count != 1 && noun[size - 1] == 'y') {
        size--;
        ending = "ies";
    }
    struct counted_text out;
    snprintf(out.text, sizeof(out.text), "%s %.*s%s", format_count(count).text, size, noun, ending);
    return out;
}

struct counted_text format_unfinished(const struct totals *totals)
{
    struct counted_text out = { "" };
    if (totals->unfinished == 1 && totals->calls <= 1)
        snprintf(out.text, sizeof(out.text), " [unfinished]");
    else if (totals->unfinished)
        snprintf(out.text, sizeof(out.text), " [%s unfinished]",
                 format_count(totals->unfinished).text);
    return out;
}

__attribute__((format(printf, 3, 0))) static void print_wrapped(size_t width, size_t indent,
                                                                const char *format, va_list args)
{
    autofree char *raw = xvasprintf(format, args);
    autofree char *text = text_for_terminal(raw);
    size_t used = indent;
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        size_t word_width = text_width(word);
        if (word != text && used + 1 + word_width > width) {
            printf("\n%*s", (int)indent, "");
            used = indent;
        } else if (word != text) {
            putchar(' ');
            used++;
        }
        fputs(word, stdout);
        used += word_width;
    }
    putchar('\n');
}

void print_title(const char *title)
{
    printf("\n%s%s%s\n", colour(stdout, COLOUR_STRONG), title, colour(stdout, COLOUR_END));
}

void print_field(size_t width, const char *label, const char *format, ...)
{
    printf("%s%-*s%s", colour(stdout, COLOUR_LABEL), LABEL_WIDTH, label,
           colour(stdout, COLOUR_END));
    va_list args;
    va_start(args, format);
    print_wrapped(width, LABEL_WIDTH, format, args);
    va_end(args);
}

void print_paragraph(size_t width, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_wrapped(width, 0, format, args);
    va_end(args);
}

void append_phrase(char **list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *phrase = xvasprintf(format, args);
    va_end(args);
    autofree char *old = *list;
    *list = xasprintf("%s%s%s", old ? old : "", old ? ", " : "", phrase);
}

// "parse.c:120", or the module of a function that has no debug information.
static char *place_of(const struct name *name, bool whole)
{
    const char *path = *name->file ? name->file : name->module;
    if (name->kind != NAME_FUNCTION)
        path = "";
    const char *file = whole ? path : basename(path);
    autofree char *place =
        *name->file && *path && name->line ? xasprintf("%s:%u", file, name->line) : xstrdup(file);
    return shorten_text(place, whole ? SIZE_MAX : MAX_PLACE_WIDTH);
}

size_t measure_place(const struct name *name)
{
    autofree char *place = place_of(name, false);
    return *place ? text_width(place) + 2 : 0;
}

void print_name(const struct view *view, size_t used, uint32_t name_index, const char *note,
                size_t place_column, size_t reserved)
{
    print_named(view, used, &view->catalog->names[name_index], note, place_column, reserved);
}

void print_named(const struct view *view, size_t used, const struct name *name, const char *note,
                 size_t place_column, size_t reserved)
{
    const struct view_options *options = view->options;
    autofree char *place = place_of(name, options->full_names);
    size_t place_width = *place ? text_width(place) + 2 : 0;
    used += strlen(note);
    size_t room = options->full_names ? SIZE_MAX : options->width - MIN(used, options->width);

    if (place_width && room >= reserved + MIN(text_width(name->text), MIN_NAME_WIDTH))
        place_width = MAX(place_width, reserved);
    // The name matters more than its place.
    if (room < place_width + MIN(text_width(name->text), MIN_NAME_WIDTH))
        place_width = 0;
    size_t name_width = MAX(room - place_width, MIN_NAME_WIDTH);
    autofree char *text = name->kind == NAME_FUNCTION || name->kind == NAME_KERNEL
                              ? shorten_symbol(name->text, name_width)
                              : shorten_text(name->text, name_width);
    printf("%s%s", text, note);
    used += text_width(text);
    place_column = MIN(place_column, options->width - MIN(place_width, options->width));
    if (place_width)
        printf("%*s  %s", (int)(MAX(place_column, used) - used), "", place);
    putchar('\n');
}

void print_hidden(size_t hidden)
{
    if (hidden)
        printf("  and %s more: --limit all shows them\n", format_count(hidden).text);
}
