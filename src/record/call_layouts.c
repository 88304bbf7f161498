#include "record/call_layouts.h"

static bool has_valid_size(const struct packed_field *field)
{
    switch (field->type) {
    case ARG_INT:
    case ARG_UINT:
    case ARG_POINTER:
    case ARG_HANDLE:
        return field->size && field->size <= sizeof(uint64_t);
    default:
        return field->type == ARG_DIM3 && field->size == 3 * sizeof(uint32_t);
    }
}

struct call_layout *call_layout_parse(struct names *names, const char *text)
{
    autofree char *copy = xstrdup(text);
    char *rest = copy;
    struct call_layout *layout = xcalloc(1, sizeof(*layout) + MAX_ARGS * sizeof(*layout->fields));
    layout->name = names_id_of_text(names, NAME_API_CALL, strsep(&rest, "\x1f"));
    while (rest && layout->count < MAX_ARGS) {
        char *numbers = strsep(&rest, "\x1f");
        const char *name = strsep(&numbers, " ");
        if (!numbers)
            continue;
        struct packed_field field = { .name = names_id_of_text(names, NAME_LABEL, name) };
        field.type = (uint32_t)strtoul(numbers, &numbers, 10);
        field.offset = (uint32_t)strtoul(numbers, &numbers, 10);
        field.size = (uint32_t)strtoul(numbers, NULL, 10);
        if (has_valid_size(&field))
            layout->fields[layout->count++] = field;
    }
    return layout;
}

struct args call_layout_unpack(const struct call_layout *layout, struct cursor parameters,
                               struct arg storage[static MAX_ARGS])
{
    size_t count = 0;
    for (size_t i = 0; i < layout->count; i++) {
        const struct packed_field *field = &layout->fields[i];
        if ((uint64_t)field->offset + field->size > cursor_left(&parameters))
            continue;
        struct arg *arg = &storage[count++];
        *arg = (struct arg){ .name = field->name, .type = field->type };
        memcpy(arg->as_dim3, parameters.at + field->offset, field->size);
        if (field->type == ARG_INT) {
            unsigned shift = 64 - 8 * field->size;
            arg->as_int = (int64_t)(arg->as_uint << shift) >> shift;
        }
    }
    return (struct args){ storage, count };
}
