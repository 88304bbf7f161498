#include "export/records/json_text.h"

#include "report/json_writer.h"
#include "timeline/arg_text.h"

#include <math.h>

static int append(const char *bytes, size_t size, void *out)
{
    put_bytes(out, bytes, size);
    return 0;
}

void spell_json_string(byte_buffer *out, const char *text)
{
    json_t *string = json_text(text);
    if (json_dump_callback(string, append, out, JSON_ENCODE_ANY) != 0)
        out_of_memory();
    json_decref(string);
}

void put_json_real(byte_buffer *out, double value)
{
    const char *quote = isfinite(value) ? "" : "\"";
    put_string(out, quote);
    put_real(out, value);
    put_string(out, quote);
}

static void put_value(byte_buffer *out, struct spellings *strings, const struct name *names,
                      const struct arg *arg)
{
    switch (arg->type) {
    case ARG_INT:
        put_signed(out, arg->as_int);
        break;
    case ARG_UINT:
        put_unsigned(out, arg->as_uint);
        break;
    case ARG_DOUBLE:
        put_json_real(out, arg->as_double);
        break;
    case ARG_TEXT:
        spell_json_string(out, arg->as_text);
        break;
    case ARG_LABEL:
        put_spelled(out, strings, names[arg->as_label].text);
        break;
    case ARG_DIM3:
        for (size_t i = 0; i < COUNT_OF(arg->as_dim3); i++) {
            put_char(out, i ? ',' : '[');
            put_unsigned(out, arg->as_dim3[i]);
        }
        put_char(out, ']');
        break;
    default: {
        autofree char *plain = arg_text(names, arg);
        put_char(out, '"');
        put_string(out, plain);
        put_char(out, '"');
    }
    }
}

static const struct arg *arg_at(struct args first, struct args more, size_t position)
{
    return position < first.count ? &first.items[position] : &more.items[position - first.count];
}

void put_json_args(byte_buffer *out, struct spellings *strings, const struct name *names,
                   struct args first, struct args more)
{
    put_char(out, '{');
    for (size_t i = 0; i < first.count + more.count; i++) {
        const struct arg *arg = arg_at(first, more, i);
        size_t repeats = 0;
        for (size_t j = 0; j < i; j++)
            repeats += arg_at(first, more, j)->name == arg->name;
        if (i)
            put_char(out, ',');
        put_spelled(out, strings, names[arg->name].text);
        if (repeats) {
            *vector_last(out) = '#';
            put_unsigned(out, repeats + 1);
            put_char(out, '"');
        }
        put_char(out, ':');
        put_value(out, strings, names, arg);
    }
    put_char(out, '}');
}
