#include "cli/shake_pattern.h"

#include "base/bytes.h"
#include "base/map.h"
#include "base/new_file.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_FILE_BYTES = 64 << 20
};

static const char blanks[] = " \t\r";

void shake_pattern_deinit(struct shake_pattern *pattern)
{
    vector_for_each (point, &pattern->points) {
        free(point->kernel);
        free(point->place);
    }
    vector_deinit(&pattern->points);
}

static bool parse_number(const char *text, uint64_t most, uint64_t *ret)
{
    char *end;
    errno = 0;
    *ret = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return isdigit((unsigned char)*text) && !*end && !errno && *ret <= most;
}

struct parser {
    struct shake_pattern *pattern;
    bool has_seed, has_delay, has_all;
};

static struct error *parse_line(struct parser *parser, char *line)
{
    struct shake_pattern *pattern = parser->pattern;
    line[strcspn(line, "#")] = '\0';
    char *words[4], *rest;
    size_t count = 0;
    while (count < COUNT_OF(words) && (words[count] = strtok_r(count ? NULL : line, blanks, &rest)))
        count++;
    if (!count)
        return NULL;
    if (count == 2 && !strcmp(words[0], "seed")) {
        parser->has_seed = true;
        return parse_number(words[1], INT64_MAX, &pattern->seed)
                   ? NULL
                   : error_create("the seed must be a whole number, not '%.40s'", words[1]);
    }
    if (count == 2 && !strcmp(words[0], "delay")) {
        parser->has_delay = true;
        struct error *error = parse_duration("delay", words[1], &pattern->longest_delay_ns);
        return error || pattern->longest_delay_ns <= SHAKE_MAX_DELAY_NS
                   ? error
                   : error_create("the delay may be 1s at most");
    }
    if (count == 2 && !strcmp(words[0], "point") && !strcmp(words[1], "all")) {
        parser->has_all = true;
        return NULL;
    }
    if (count != 3 || strcmp(words[0], "point") != 0)
        return error_create("expected 'seed NUMBER', 'delay TIME', 'point KERNEL OFFSET' or "
                            "'point all'");
    uint64_t offset;
    if (!parse_number(words[2], UINT32_MAX, &offset) || offset % 16)
        return error_create("'%.40s' is not an instruction's offset, such as 0x1a0", words[2]);
    *vector_push(&pattern->points) =
        (struct shake_point){ .kernel = xstrdup(words[1]), .offset = (uint32_t)offset };
    return NULL;
}

static struct error *read_text(const char *path, byte_buffer *text)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(errno, "cannot open %s", path);
    char part[1 << 16];
    for (size_t size; text->count <= MAX_FILE_BYTES && (size = fread(part, 1, sizeof(part), file));)
        put_bytes(text, part, size);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    *vector_push(text) = '\0';
    if (cause)
        return error_from_errno(cause, "cannot read %s", path);
    if (strlen((char *)text->items) + 1 < text->count)
        return error_create("%s is not a pattern: it is binary, or UTF-16 in place of UTF-8", path);
    return text->count > MAX_FILE_BYTES ? error_create("%s is too large for a pattern", path)
                                        : NULL;
}

static struct error *parse(const char *path, char *text, struct shake_pattern *pattern)
{
    struct parser parser = { .pattern = pattern };
    if (text && !strncmp(text, "\xef\xbb\xbf", 3))
        text += 3;
    const char *line_end = text && strchr(text, '\n') ? "\n" : "\r";
    for (size_t number = 1; text; number++) {
        struct error *cause = parse_line(&parser, strsep(&text, line_end));
        if (cause) {
            struct error *error = error_create("%s:%zu: %s", path, number, cause->message);
            error_destroy(cause);
            return error;
        }
    }
    const char *missing = !parser.has_seed                            ? "seed"
                          : !parser.has_delay                         ? "delay"
                          : !parser.has_all && !pattern->points.count ? "point"
                                                                      : NULL;
    if (missing)
        return error_create("%s has no '%s' line", path, missing);
    if (parser.has_all && pattern->points.count)
        return error_create("%s has both 'point all' and single points", path);
    return shake_pattern_fits(pattern) ? NULL
                                       : error_create("%s has over %d points or %d kernels", path,
                                                      SHAKE_MAX_POINTS, SHAKE_MAX_KERNELS);
}

struct error *shake_pattern_read(const char *path, struct shake_pattern *pattern)
{
    byte_buffer text = { 0 };
    struct error *error = read_text(path, &text);
    if (!error)
        error = parse(path, (char *)text.items, pattern);
    vector_deinit(&text);
    return error;
}

static bool print_pattern(int fd, const struct shake_pattern *pattern)
{
    uint64_t ns = pattern->longest_delay_ns;
    bool is_written =
        dprintf(fd,
                "# For ticktrail inspect --shake-replay\nseed %" PRIu64 "\ndelay %" PRIu64 "%s\n%s",
                pattern->seed, ns % 1000 ? ns : ns / 1000, ns % 1000 ? "ns" : "us",
                pattern->points.count ? "" : "point all\n") > 0;
    vector_for_each (point, &pattern->points) {
        autofree char *kernel = text_for_terminal(point->kernel);
        is_written &= dprintf(fd, "point %s 0x%x%s%s\n", kernel, point->offset,
                              point->place ? "  # " : "", point->place ? point->place : "") > 0;
    }
    return is_written;
}

struct error *shake_pattern_write(const char *path, const struct shake_pattern *pattern)
{
    cleanup(new_file_close) struct new_file file;
    struct error *error = new_file_open(&file, path);
    if (error)
        return error;
    return print_pattern(file.fd, pattern) ? new_file_keep(&file)
                                           : error_from_errno(errno, "cannot write %s", path);
}

struct keyed_point {
    uint64_t key;
    uint32_t offset;
};

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed_point *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->offset, b->offset);
}

bool shake_pattern_fits(const struct shake_pattern *pattern)
{
    struct map kernels = { 0 };
    vector_for_each (point, &pattern->points)
        map_insert(&kernels, shake_kernel_key(point->kernel) | 1);
    bool fits = pattern->points.count <= SHAKE_MAX_POINTS && kernels.count <= SHAKE_MAX_KERNELS;
    map_deinit(&kernels);
    return fits;
}

void shake_pattern_apply(const struct shake_pattern *pattern, struct inspect_request *request)
{
    size_t count = pattern->points.count;
    autofree struct keyed_point *points = xcalloc(count + 1, sizeof(*points));
    for (size_t i = 0; i < count; i++)
        points[i] = (struct keyed_point){ shake_kernel_key(pattern->points.items[i].kernel),
                                          pattern->points.items[i].offset };
    qsort(points, count, sizeof(*points), compare_keyed);
    autofree char *list = xcalloc(count + 1, sizeof(" 0123456789abcdef:01234567"));
    char *at = list;
    for (size_t i = 0; i < count; i++) {
        if (i && points[i].key == points[i - 1].key)
            at += sprintf(at, ",%x", points[i].offset);
        else
            at += sprintf(at, "%s%" PRIx64 ":%x", i ? " " : "", points[i].key, points[i].offset);
    }
    inspect_request_set(request, "delay-seed", "%" PRIu64, pattern->seed);
    inspect_request_set(request, "delay-longest", "%" PRIu64, pattern->longest_delay_ns);
    inspect_request_set(request, "delay-points", "%s", count ? list : "all");
}
