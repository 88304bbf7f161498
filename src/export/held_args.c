#include "export/held_args.h"

void hold_args(struct held_args *held, struct args args)
{
    held->items.count = held->texts.count = 0;
    vector_reserve(&held->items, args.count);
    for (size_t i = 0; i < args.count; i++) {
        *vector_push(&held->items) = args.items[i];
        if (args.items[i].type == ARG_TEXT)
            put_text(&held->texts, args.items[i].as_text);
    }
    struct cursor texts = cursor_over(held->texts.items, held->texts.count);
    vector_for_each (arg, &held->items)
        if (arg->type == ARG_TEXT)
            arg->as_text = get_text(&texts);
}

void held_args_deinit(struct held_args *held)
{
    vector_deinit(&held->items);
    vector_deinit(&held->texts);
}
