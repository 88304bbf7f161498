#include "trail/args.h"

void put_args(byte_buffer *buffer, struct args args)
{
    put_varint(buffer, args.count);
    for (size_t i = 0; i < args.count; i++) {
        const struct arg *arg = &args.items[i];
        put_varint(buffer, arg->name);
        put_varint(buffer, arg->type);
        if (arg->type == ARG_TEXT)
            put_text(buffer, arg->as_text);
        else if (arg->type == ARG_DIM3)
            for (int axis = 0; axis < 3; axis++)
                put_varint(buffer, arg->as_dim3[axis]);
        else
            put_varint(buffer, arg->type == ARG_LABEL ? arg->as_label : arg->as_uint);
    }
}

void get_arg_value(struct cursor *cursor, struct arg *arg)
{
    if (arg->type == ARG_TEXT)
        arg->as_text = get_text(cursor);
    else if (arg->type == ARG_DIM3)
        for (int axis = 0; axis < 3; axis++)
            arg->as_dim3[axis] = get_u32(cursor);
    else if (arg->type == ARG_LABEL)
        arg->as_label = get_u32(cursor);
    else
        arg->as_uint = get_varint(cursor);
}

struct args get_args(struct cursor *cursor, struct arg storage[static MAX_ARGS])
{
    size_t count = get_below(cursor, MAX_ARGS + 1);
    for (size_t i = 0; i < count; i++) {
        storage[i].name = get_u32(cursor);
        storage[i].type = get_below(cursor, ARG_TYPE_COUNT);
        get_arg_value(cursor, &storage[i]);
    }
    return (struct args){ storage, count };
}
