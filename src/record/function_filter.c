#include "record/function_filter.h"

#include "base/units.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

enum {
    BY_NAME = 1,
    BY_LIBRARY = 2,
    BY_FILE = 4,

    MAX_LIST_BYTES = 64 << 20,
    MAX_NAMED = 10,
};

#define BLANKS " \t\r\n"

static const char *option_of(bool is_skip)
{
    return is_skip ? "--skip" : "--only";
}

// Takes off any prefix. "file::open" is a C++ name.
static unsigned take_fields(const char **text)
{
    static const struct {
        const char *prefix;
        unsigned field;
    } prefixes[] = { { "name:", BY_NAME }, { "lib:", BY_LIBRARY }, { "file:", BY_FILE } };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t size = strlen(prefixes[i].prefix);
        if (!strncasecmp(*text, prefixes[i].prefix, size) && (*text)[size] != ':') {
            *text += size + strspn(*text + size, BLANKS);
            return prefixes[i].field;
        }
    }
    return strpbrk(*text, "./") ? BY_NAME | BY_LIBRARY | BY_FILE : BY_NAME;
}

static uint64_t key_of(const char *text)
{
    return map_key_of(text, strlen(text), 0);
}

static struct error *add_pattern(struct function_filter *filter, bool is_skip, const char *typed)
{
    const char *glob = typed;
    unsigned fields = take_fields(&glob);
    if (!*glob)
        return error_create("%s '%s' has no pattern. Give one such as 'parse_*', lib:libz.so or "
                            "file:lexer.c",
                            option_of(is_skip), typed);
    if (!strncmp(glob, "./", 2) && glob[2])
        glob += 2;
    bool is_folder = fields != BY_NAME && glob[strlen(glob) - 1] == '/';
    struct function_pattern *pattern = vector_push(&filter->patterns);
    *pattern = (struct function_pattern){ .typed = xstrdup(typed),
                                          .glob = xasprintf("%s%s", glob, is_folder ? "*" : ""),
                                          .fields = fields,
                                          .is_skip = is_skip };
    filter->has_only |= !is_skip;
    if (fields == BY_NAME && !strpbrk(glob, "*?[\\")) {
        struct map_entry *entry = map_insert(&filter->plain_names, key_of(glob));
        pattern->next_equal = entry->value;
        entry->value = filter->patterns.count;
    } else {
        *vector_push(&filter->others) = filter->patterns.count - 1;
    }
    return NULL;
}

// A # within a word is part of it, as in "{lambda()#1}".
static char *without_comment(char *line)
{
    line += strspn(line, BLANKS);
    char *end = line;
    while (*end && (*end != '#' || (end != line && !strchr(BLANKS, end[-1]))))
        end++;
    while (end != line && strchr(BLANKS, end[-1]))
        end--;
    *end = 0;
    return line;
}

static struct error *read_list(const char *option, const char *path, byte_buffer *text)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(errno, "%s: cannot open the list '%s'", option, path);
    char block[BUFSIZ];
    while (text->count <= MAX_LIST_BYTES && !feof(file) && !ferror(file))
        put_bytes(text, block, fread(block, 1, sizeof(block), file));
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return error_from_errno(cause, "%s: cannot read the list '%s'", option, path);
    if (text->count && memchr(text->items, 0, text->count))
        return error_create("%s: the list '%s' is binary or UTF-16. Save it as UTF-8", option,
                            path);
    if (text->count > MAX_LIST_BYTES)
        return error_create("%s: the list '%s' is larger than %s", option, path,
                            format_size(MAX_LIST_BYTES).text);
    return NULL;
}

static struct error *add_list(struct function_filter *filter, bool is_skip, const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    byte_buffer text = { 0 };
    struct error *error = read_list(option_of(is_skip), path, &text);
    put_text(&text, NULL);
    size_t old_count = filter->patterns.count;
    for (char *rest = (char *)text.items, *line; !error && (line = strsep(&rest, "\r\n"));) {
        // On any line, since lists get joined.
        if (!strncmp(line, byte_order_mark, strlen(byte_order_mark)))
            line += strlen(byte_order_mark);
        line = without_comment(line);
        if (*line)
            error = add_pattern(filter, is_skip, line);
    }
    vector_deinit(&text);
    if (!error && !is_skip && filter->patterns.count == old_count)
        return error_create("--only: the list '%s' has no patterns", path);
    return error;
}

struct error *function_filter_add(struct function_filter *filter, bool is_skip,
                                  const char *argument)
{
    return *argument == '@' ? add_list(filter, is_skip, argument + 1)
                            : add_pattern(filter, is_skip, argument);
}

void function_filter_deinit(struct function_filter *filter)
{
    vector_for_each (pattern, &filter->patterns) {
        free(pattern->typed);
        free(pattern->glob);
    }
    vector_deinit(&filter->patterns);
    vector_deinit(&filter->others);
    map_deinit(&filter->plain_names);
}

// A name that was pasted whole may hold brackets and stars of its own.
static bool text_matches(const char *glob, const char *text)
{
    return !strcmp(glob, text) || fnmatch(glob, text, 0) == 0;
}

// The pattern may leave out the first folders.
static bool path_matches(const char *glob, const char *path)
{
    if (!path || !*path)
        return false;
    if (!strchr(glob, '/'))
        return text_matches(glob, basename(path));
    while (!text_matches(glob, path)) {
        if (!(path = strchr(path, '/')))
            return false;
        path++;
    }
    return true;
}

// libz.so stands for libz.so.1 too.
static bool library_matches(const char *glob, const char *path)
{
    const char *version = path ? strstr(basename(path), ".so.") : NULL;
    autofree char *bare = version ? xstrndup(path, (size_t)(version - path) + strlen(".so")) : NULL;
    return path_matches(glob, path) || path_matches(glob, bare);
}

bool function_filter_keeps(struct function_filter *filter, const struct name *name)
{
    if (!filter || !filter->patterns.count)
        return true;
    autofree char *plain = (filter->plain_symbol ? filter->plain_symbol : xstrdup)(name->text);
    const char *last_colon = strrchr(plain, ':');
    const char *spellings[] = { name->text, plain, last_colon ? last_colon + 1 : plain };

    bool is_matched[2] = { false, false }; // by is_skip
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct map_entry *entry = map_find(&filter->plain_names, key_of(spellings[i]));
        for (size_t next = entry ? entry->value : 0; next;) {
            struct function_pattern *pattern = &filter->patterns.items[next - 1];
            is_matched[pattern->is_skip] = pattern->has_matched = true;
            next = pattern->next_equal;
        }
    }
    vector_for_each (position, &filter->others) {
        struct function_pattern *pattern = &filter->patterns.items[*position];
        bool matches =
            ((pattern->fields & BY_FILE) && path_matches(pattern->glob, name->file)) ||
            ((pattern->fields & BY_LIBRARY) && library_matches(pattern->glob, name->module));
        for (size_t i = 0; (pattern->fields & BY_NAME) && i < COUNT_OF(spellings); i++)
            matches = matches || text_matches(pattern->glob, spellings[i]);
        if (matches)
            is_matched[pattern->is_skip] = pattern->has_matched = true;
    }
    return !is_matched[true] && (is_matched[false] || !filter->has_only);
}

static void say_unmatched(const struct function_filter *filter, bool is_skip, struct sink *sink)
{
    autofree char *list = NULL;
    size_t count = 0;
    vector_for_each (pattern, &filter->patterns) {
        if (pattern->is_skip != is_skip || pattern->has_matched || count++ >= MAX_NAMED)
            continue;
        autofree char *old = list;
        list = xasprintf("%s%s'%s'", old ? old : "", old ? ", " : "", pattern->typed);
    }
    autofree char *more = count > MAX_NAMED
                              ? xasprintf(" and %s more", format_count(count - MAX_NAMED).text)
                              : xstrdup("");
    if (list)
        sink_notice(sink, "%s: no traced function that ran matches %s%s", option_of(is_skip), list,
                    more);
}

void function_filter_say_unmatched(const struct function_filter *filter, struct sink *sink)
{
    if (!filter)
        return;
    say_unmatched(filter, false, sink);
    say_unmatched(filter, true, sink);
}
