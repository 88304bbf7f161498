#include "record/inspect/sass.h"

#include "base/map.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    CONTROL_SHIFT = 41 // in an instruction's second word
};

struct place {
    char *file;
    uint32_t line;
};

struct parsed {
    uint64_t offset;
    uint32_t line, control;
    char *text;
};

struct parser {
    const struct sass_function *function;
    VECTOR(struct place) places; // before the next instruction, innermost first
    VECTOR(struct parsed) instructions;
    VECTOR(uint64_t) new_labels; // their keys, until an instruction gives them an offset
    struct map labels;           // offsets
    struct map line_numbers;     // from 1
    uint32_t line;
    byte_buffer lines;
    struct source_texts *sources;
};

// Intrinsics are inlined from such files, and their caller's line says more than theirs.
static bool is_toolkit_file(const char *path)
{
    static const char *const patterns[] = { "*/targets/*-linux/include/*", "*/bin/../include/*",
                                            "/usr/include/*", "/usr/local/cuda*/include/*" };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], path, 0))
            return true;
    return false;
}

static uint32_t number_line(struct parser *parser, const struct place *place, uint32_t caller)
{
    uint64_t key =
        map_key_of(place->file, strlen(place->file), (uint64_t)caller << 32 | place->line);
    struct map_entry *entry = map_insert(&parser->line_numbers, key);
    if (!entry->value) {
        entry->value = parser->line_numbers.count;
        autofree char *text = source_text(parser->sources, place->file, place->line);
        put_text(&parser->lines, place->file);
        put_varint(&parser->lines, place->line);
        put_text(&parser->lines, text);
        put_varint(&parser->lines, caller);
    }
    return (uint32_t)entry->value;
}

static void settle_line(struct parser *parser, bool is_wanted)
{
    size_t first = 0;
    while (first + 1 < parser->places.count && is_toolkit_file(parser->places.items[first].file))
        first++;
    if (parser->places.count)
        parser->line = 0;
    for (size_t i = parser->places.count; i-- > 0;) {
        if (is_wanted && i >= first)
            parser->line = number_line(parser, &parser->places.items[i], parser->line);
        free(parser->places.items[i].file);
    }
    parser->places.count = 0;
}

// nvcc writes bytes beyond ASCII as \303\251. ptxas takes the last backslash of a path for the end
// of its folder, so that one may have become a slash.
static char *unescape_path(const char *text, size_t size)
{
    char *path = xstrndup(text, size), *to = path;
    int missing_bytes = 0; // of a character
    for (const char *at = path; *at;) {
        bool is_escape =
            (*at == '\\' || (*at == '/' && missing_bytes > 0)) && strspn(at + 1, "01234567") >= 3;
        int byte = is_escape ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at;
        missing_bytes = byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte >= 0xc0 ? 1 : missing_bytes - 1;
        *to++ = (char)byte;
        at += is_escape ? 4 : 1;
    }
    *to = 0;
    return path;
}

// `text` reads: a.cu", line 1 inlined at "a.cu", line 2. The caller has the next such line.
static void take_place(struct parser *parser, const char *text)
{
    static const char separator[] = "\", line ";
    const char *end = strstr(text, separator);
    if (end)
        *vector_push(&parser->places) =
            (struct place){ unescape_path(text, (size_t)(end - text)),
                            (uint32_t)strtoul(end + strlen(separator), NULL, 10) };
}

// `text` reads: 00a0*/  @P0 EXIT ;  /* 0x... */
static void take_instruction(struct parser *parser, const char *text)
{
    char *end;
    uint64_t offset = strtoull(text, &end, 16) - parser->function->start;
    if (strncmp(end, "*/", 2) != 0)
        return;
    bool is_wanted = offset < parser->function->size_bytes;
    vector_for_each (key, &parser->new_labels)
        if (is_wanted)
            map_insert(&parser->labels, *key)->value = offset;
    parser->new_labels.count = 0;
    settle_line(parser, is_wanted);
    text = end + 2 + strspn(end + 2, " \t");
    size_t size = strcspn(text, ";");
    while (size && text[size - 1] == ' ')
        size--;
    if (is_wanted)
        *vector_push(&parser->instructions) =
            (struct parsed){ .offset = offset, .line = parser->line, .text = xstrndup(text, size) };
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static void take_line(struct parser *parser, const char *line)
{
    const char *text = line + strspn(line, " \t"), *rest;
    if ((rest = after(text, "//## File \""))) {
        take_place(parser, rest);
    } else if ((rest = after(text, "/* 0x"))) {
        // Only the first such line, since instructions that are not wanted may follow.
        if (parser->instructions.count && !vector_last(&parser->instructions)->control)
            vector_last(&parser->instructions)->control =
                (uint32_t)(strtoull(rest, NULL, 16) >> CONTROL_SHIFT);
    } else if ((rest = after(text, "/*"))) {
        take_instruction(parser, rest);
    } else if (after(line, ".L")) {
        *vector_push(&parser->new_labels) = map_key_of(line, strcspn(line, ":"), 0);
    }
}

// Replaces `(.L_x_1) by the offset that it stands for.
static void put_sass(const struct parser *parser, const char *text, byte_buffer *out)
{
    const char *label = strstr(text, "`(");
    const char *end = label ? strchr(label, ')') : NULL;
    const struct map_entry *target =
        end ? map_find(&parser->labels, map_key_of(label + 2, (size_t)(end - label - 2), 0)) : NULL;
    autofree char *resolved =
        target ? xasprintf("%.*s0x%" PRIx64 "%s", (int)(label - text), text, target->value, end + 1)
               : NULL;
    put_text(out, resolved ? resolved : text);
}

static void put_listing(const struct parser *parser, byte_buffer *out)
{
    put_varint(out, parser->line_numbers.count);
    put_bytes(out, parser->lines.items, parser->lines.count);
    put_varint(out, parser->instructions.count);
    uint64_t offset = 0;
    vector_for_each (instruction, &parser->instructions) {
        put_varint(out, instruction->offset - offset);
        offset = instruction->offset;
        put_varint(out, instruction->line);
        put_varint(out, instruction->control);
        put_sass(parser, instruction->text, out);
    }
}

bool sass_put_listing(const char *output, const struct sass_function *function,
                      struct source_texts *sources, byte_buffer *out)
{
    autofree char *heading = xasprintf("\t.section\t%s,", function->section);
    const char *at = strstr(output, heading);
    if (!at)
        return false;
    struct parser parser = { .function = function, .sources = sources };
    for (at = strchrnul(at, '\n'); *at && !after(at + 1, "\t.section\t");) {
        const char *end = strchrnul(at + 1, '\n');
        autofree char *line = xstrndup(at + 1, (size_t)(end - at - 1));
        take_line(&parser, line);
        at = end;
    }
    settle_line(&parser, false);
    put_listing(&parser, out);
    bool is_listed = parser.instructions.count && out->count <= SASS_MAX_LISTING_BYTES;

    vector_for_each (instruction, &parser.instructions)
        free(instruction->text);
    vector_deinit(&parser.instructions);
    vector_deinit(&parser.places);
    vector_deinit(&parser.new_labels);
    vector_deinit(&parser.lines);
    map_deinit(&parser.labels);
    map_deinit(&parser.line_numbers);
    return is_listed;
}
