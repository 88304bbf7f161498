#include "report/short_names.h"

#include "base/bytes.h"
#include "base/text.h"

#include <ctype.h>
#include <utf8proc.h>

// Each step gives up all that the earlier ones do.
enum step {
    DROP_PARAMETERS,
    DROP_INNER_SCOPES,    // the namespaces within template arguments
    DROP_CLASS_ARGUMENTS, // the template arguments of the name's scopes
    DROP_NESTED_ARGUMENTS,
    DROP_ARGUMENTS
};

static size_t next_character(const char *text, size_t *width)
{
    int32_t code_point;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), &code_point);
    *width += size > 0 ? (size_t)utf8proc_charwidth(code_point) : 1;
    return size > 0 ? (size_t)size : 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        text += next_character(text, &width);
    return width;
}

// Keeps about `head_width` columns of the start, and gives the rest of `width` to the end.
static char *cut(const char *text, size_t width, size_t head_width)
{
    size_t whole_width = text_width(text);
    if (whole_width <= width)
        return xstrdup(text);
    size_t room = width > 3 ? width - 3 : 0;
    head_width = head_width < room ? head_width : room;
    const char *head_end = text, *at = text;
    for (size_t passed = 0; passed + room - head_width < whole_width;) {
        at += next_character(at, &passed);
        if (passed <= head_width)
            head_end = at;
    }
    return xasprintf("%.*s...%s", (int)(head_end - text), text, at);
}

char *shorten_text(const char *text, size_t width)
{
    autofree char *safe = text_for_terminal(text);
    return cut(safe, width, width / 3 * 2);
}

char *shorten_end(const char *text, size_t width)
{
    autofree char *safe = text_for_terminal(text);
    return cut(safe, width, width);
}

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static size_t word_size(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_')
        size++;
    // These brackets are part of the name.
    if (size == 8 && starts_with(text, "operator"))
        size += starts_with(text + 8, "()") ? 2 : strspn(text + 8, "<>=-");
    return size;
}

struct abridger {
    enum step step;
    byte_buffer out;
    VECTOR(size_t) brackets; // where each open one is in `out`
    size_t name_start;       // after the return type
    size_t scope_end;        // after the last outermost "::"
    bool has_arguments;      // the last part of the name does
    bool is_operator;        // such as "operator new", whose space ends no return type
};

static void close_bracket(struct abridger *state, const char *at)
{
    size_t start = state->brackets.items[--state->brackets.count];
    bool outermost = !state->brackets.count, of_scope = starts_with(at + 1, "::");
    if (state->step == DROP_ARGUMENTS) {
        state->out.count = start;
        return;
    }
    if (*at == ')' || (of_scope && state->step >= DROP_CLASS_ARGUMENTS) ||
        (!outermost && state->step >= DROP_NESTED_ARGUMENTS))
        state->out.count = start + 1;
    else if (*vector_last(&state->out) == ' ')
        state->out.count--;
    if (outermost && *at == '>')
        state->has_arguments = !of_scope;
    if (*at == ')' && outermost && !of_scope)
        state->out.count = start;
    else
        put_bytes(&state->out, at, 1);
}

static const char *abridge_next(struct abridger *state, const char *at)
{
    static const char *const noise[] = { "(anonymous namespace)::", "[abi:cxx11]", " const" };
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        if (starts_with(at, noise[i]) && (*at != ' ' || !word_size(at + strlen(noise[i]))))
            return at + strlen(noise[i]);

    size_t size = word_size(at);
    if (size && state->brackets.count && state->step >= DROP_INNER_SCOPES &&
        starts_with(at + size, "::"))
        return at + size + 2;
    if (size) {
        state->is_operator |= !state->brackets.count && starts_with(at, "operator ");
        put_bytes(&state->out, at, size);
        return at + size;
    }
    if (state->brackets.count && (*at == ')' || *at == '>') &&
        state->out.items[*vector_last(&state->brackets)] == (*at == ')' ? '(' : '<')) {
        close_bracket(state, at);
        return at + 1;
    }
    if (*at == '(' || *at == '<')
        *vector_push(&state->brackets) = state->out.count;
    put_bytes(&state->out, at, 1);
    if (!state->brackets.count && *at == ' ' && word_size(at + 1) && !state->is_operator)
        state->name_start = state->scope_end = state->out.count;
    if (!state->brackets.count && *at == ':') {
        state->scope_end = state->out.count;
        state->has_arguments = false;
    }
    return at + 1;
}

// Frees what it no longer needs: the caller owns `out`.
static struct abridger abridge(const char *symbol, enum step step)
{
    struct abridger state = { .step = step };
    for (const char *at = symbol; *at;)
        at = abridge_next(&state, at);
    put_text(&state.out, "");
    vector_deinit(&state.brackets);
    return state;
}

static bool is_cpp(const char *symbol)
{
    return *symbol != '<' && strpbrk(symbol, "(<");
}

char *shorten_symbol(const char *symbol, size_t width)
{
    autofree char *safe = text_for_terminal(symbol);
    if (text_width(safe) <= width || !is_cpp(safe))
        return cut(safe, width, width / 2);
    for (enum step step = DROP_PARAMETERS;; step++) {
        struct abridger state = abridge(safe, step);
        autofree char *text = (char *)state.out.items;
        if (!text[state.name_start])
            return cut(safe, width, width / 2);
        if (text_width(text + state.name_start) <= width)
            return xstrdup(text + state.name_start);
        // One template's kernels differ in their first arguments, not in their namespace.
        if (step == DROP_NESTED_ARGUMENTS)
            return state.has_arguments ? cut(text + state.scope_end, width, width)
                                       : cut(text + state.name_start, width, 0);
    }
}

char *plain_symbol(const char *symbol)
{
    if (!is_cpp(symbol))
        return xstrdup(symbol);
    struct abridger state = abridge(symbol, DROP_ARGUMENTS);
    autofree char *text = (char *)state.out.items;
    return xstrdup(text + state.name_start);
}

char *symbol_with_arguments(const char *symbol, size_t *ret_scope_size)
{
    struct abridger state = abridge(symbol, DROP_PARAMETERS);
    autofree char *text = (char *)state.out.items;
    *ret_scope_size = state.scope_end - state.name_start;
    return xstrdup(text + state.name_start);
}
