#include "base/text.h"

#include "base/bytes.h"

#include <stdio.h>
#include <utf8proc.h>

static bool steers_terminal(int32_t code_point)
{
    const utf8proc_property_t *property = utf8proc_get_property(code_point);
    return property->category == UTF8PROC_CATEGORY_CC ||
           property->category == UTF8PROC_CATEGORY_CF ||
           property->category == UTF8PROC_CATEGORY_ZL || property->category == UTF8PROC_CATEGORY_ZP;
}

static char *escape(const char *text, bool for_terminal)
{
    byte_buffer out = { 0 };
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        int32_t code_point;
        utf8proc_ssize_t size =
            utf8proc_iterate(at, (utf8proc_ssize_t)strnlen((const char *)at, 4), &code_point);
        if (size > 0 && !(for_terminal && steers_terminal(code_point))) {
            put_bytes(&out, at, (size_t)size);
            at += size;
        } else {
            char escaped[5];
            snprintf(escaped, sizeof(escaped), "\\x%02x", *at++);
            put_bytes(&out, escaped, 4);
        }
    }
    put_text(&out, "");
    return (char *)out.items;
}

char *text_as_utf8(const char *text)
{
    return escape(text, false);
}

char *text_for_terminal(const char *text)
{
    return escape(text, true);
}

char *text_for_shell(const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (*text && !text[strspn(text, plain)])
        return xstrdup(text);
    byte_buffer out = { 0 };
    put_bytes(&out, "'", 1);
    for (; *text; text++) {
        if (*text == '\'')
            put_bytes(&out, "'\\''", 4);
        else
            put_bytes(&out, text, 1);
    }
    put_text(&out, "'");
    return (char *)out.items;
}
