#include "plugins/api/packed.h"

#include "plugins/names.h"

#include <stdio.h>

static bool find_type(const struct api_field *field, enum plugin_arg_type *ret)
{
    static const struct {
        enum api_kind kind;
        enum plugin_arg_type type;
    } plain[] = {
        { API_INT, PLUGIN_INT },       { API_UINT, PLUGIN_UINT }, { API_POINTER, PLUGIN_POINTER },
        { API_HANDLE, PLUGIN_HANDLE }, { API_DIM3, PLUGIN_DIM3 },
    };
    for (size_t i = 0; field->form == API_VALUE && i < API_COUNT_OF(plain); i++) {
        *ret = plain[i].type;
        if (plain[i].kind == field->type->kind)
            return true;
    }
    return false;
}

struct api_packing api_packing_of(const struct api_function *function)
{
    const struct api_type *parameters = &function->parameters, *result = function->result;
    if (parameters->size > PLUGIN_MAX_PACKED_BYTES || parameters->size % sizeof(uint64_t) ||
        !result || result->kind != API_ENUM || result->constants[0].value)
        return (struct api_packing){ 0 };
    char text[1024];
    size_t length = (size_t)snprintf(text, sizeof(text), "%s", function->name);
    for (size_t i = 0; i < parameters->count; i++) {
        const struct api_field *field = &parameters->fields[i];
        enum plugin_arg_type type;
        if (!find_type(field, &type))
            return (struct api_packing){ 0 };
        length += (size_t)snprintf(text + length, sizeof(text) - length, "\x1f%s %d %u %u",
                                   field->name, type, field->offset, field->type->size);
        if (length >= sizeof(text))
            return (struct api_packing){ 0 };
    }
    return (struct api_packing){ name_of(text)->name, name_of(result->constants[0].name)->name };
}
