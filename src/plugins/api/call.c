#include "plugins/api/call.h"

#include "plugins/api/peek.h"
#include "plugins/names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_LIST_ITEMS = 8,
    MAX_TEXT_BYTES = 1024,
    MAX_NAME_BYTES = 128,
    MAX_POINTEE_BYTES = 2048,
    RECENT_PATH_BITS = 7,
    RESERVED_ARGS =
        8, // for the result and the caller's own, which a large struct must not push out
};

struct arguments {
    struct plugin_arg items[PLUGIN_MAX_ARGS];
    size_t count, limit;
    char texts[2 * MAX_TEXT_BYTES];
    size_t text_bytes;
};

typedef const struct known_name *path;

// "owner.member", or with no member "owner[index]". Neither text is ever freed or changed.
static path path_below(path owner, const char *member, size_t index)
{
    static __thread struct {
        path owner, below;
        uintptr_t step;
    } recent[1 << RECENT_PATH_BITS];

    const uint64_t mix = 0x9e3779b97f4a7c15;
    uintptr_t step = member ? (uintptr_t)member : index;
    __auto_type slot = &recent[((uintptr_t)owner * mix ^ step) * mix >> (64 - RECENT_PATH_BITS)];
    if (slot->owner == owner && slot->step == step)
        return slot->below;
    char text[MAX_NAME_BYTES];
    if (member)
        snprintf(text, sizeof(text), "%s.%s", owner->text, member);
    else
        snprintf(text, sizeof(text), "%s[%zu]", owner->text, index);
    *slot = (__typeof__(*slot)){ owner, name_of(text), step };
    return slot->below;
}

static void add(struct arguments *args, path name, struct plugin_arg arg)
{
    arg.name = name->name;
    if (args->count < args->limit)
        args->items[args->count++] = arg;
}

static struct plugin_arg number(enum plugin_arg_type type, uint64_t value)
{
    return (struct plugin_arg){ .type = type, .as_uint = value };
}

static struct plugin_arg label(const char *text)
{
    return (struct plugin_arg){ .type = PLUGIN_LABEL, .as_label = name_of(text)->name };
}

static uint64_t load(const void *at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, at, MIN(size, sizeof(value)));
    return value;
}

static int64_t sign_extended(uint64_t value, size_t size)
{
    unsigned shift = 64 - 8 * (unsigned)size;
    return (int64_t)(value << shift) >> shift;
}

static const char *constant_named(const struct api_type *type, uint64_t value)
{
    for (size_t i = 0; i < type->count; i++)
        if (load(&type->constants[i].value, type->size) == value)
            return type->constants[i].name;
    return NULL;
}

// A number unless every bit has a name, so that garbage cannot make endless names.
static struct plugin_arg flags(const struct api_type *type, uint64_t value)
{
    const char *whole = constant_named(type, value);
    if (whole)
        return label(whole);
    char text[MAX_TEXT_BYTES];
    size_t size = 0;
    for (uint64_t rest = value; rest; rest &= rest - 1) {
        const char *name = constant_named(type, rest & -rest);
        if (!name || size + strlen(name) + 2 > sizeof(text))
            return number(PLUGIN_UINT, value);
        size += (size_t)sprintf(text + size, "%s%s", size ? "|" : "", name);
    }
    return size ? label(text) : number(PLUGIN_UINT, 0);
}

static struct plugin_arg text(struct arguments *args, uint64_t address, size_t capacity)
{
    char *copy = args->texts + args->text_bytes;
    if (sizeof(args->texts) - args->text_bytes < capacity || capacity < sizeof("...") ||
        !peek_text(copy, (const char *)address, capacity))
        return number(PLUGIN_POINTER, address);
    args->text_bytes += strlen(copy) + 1;
    return (struct plugin_arg){ .type = PLUGIN_TEXT, .as_text = copy };
}

static struct plugin_arg scalar(struct arguments *args, const struct api_type *type, const void *at)
{
    uint64_t value = load(at, type->size);
    struct plugin_arg arg = { .type = PLUGIN_DIM3 };
    float single;
    switch (type->kind) {
    case API_ENUM:
        if (constant_named(type, value))
            return label(constant_named(type, value));
        __attribute__((fallthrough));
    case API_INT:
        return number(PLUGIN_INT, (uint64_t)sign_extended(value, type->size));
    case API_FLOAT:
        memcpy(&single, at, sizeof(single));
        return type->size == sizeof(double)
                   ? number(PLUGIN_DOUBLE, value)
                   : (struct plugin_arg){ .type = PLUGIN_DOUBLE, .as_double = single };
    case API_POINTER:
        return number(PLUGIN_POINTER, value);
    case API_HANDLE:
        return number(PLUGIN_HANDLE, value);
    case API_TEXT:
        return text(args, value, MAX_TEXT_BYTES);
    case API_CHARS:
        return text(args, (uintptr_t)at, MIN(type->size, MAX_TEXT_BYTES));
    case API_FLAGS:
        return flags(type, value);
    case API_DIM3:
        memcpy(arg.as_dim3, at, sizeof(arg.as_dim3));
        return arg;
    default:
        return number(PLUGIN_UINT, value);
    }
}

// NOLINTBEGIN(misc-no-recursion): as deep as the descriptions, which have no cycles

static void add_field(struct arguments *args, path name, const struct api_type *owner,
                      const struct api_field *field, const char *base, bool follows);

static void add_value(struct arguments *args, path name, const struct api_type *type,
                      const void *at)
{
    if (type->kind != API_STRUCT) {
        add(args, name, scalar(args, type, at));
        return;
    }
    for (const struct api_field *field = type->fields; field < type->fields + type->count; field++)
        add_field(args, path_below(name, field->name, 0), type, field, at, true);
}

static bool add_pointee(struct arguments *args, path name, const struct api_type *type,
                        uint64_t address)
{
    char copy[MAX_POINTEE_BYTES];
    if (type->size > sizeof(copy) || !peek(copy, (const void *)address, type->size))
        return false;
    add_value(args, name, type, copy);
    return true;
}

static bool add_list(struct arguments *args, path name, const struct api_type *type,
                     uint64_t address, uint64_t length)
{
    size_t done = 0;
    for (; address && done < MIN(length, MAX_LIST_ITEMS); done++)
        if (!add_pointee(args, path_below(name, NULL, done), type, address + done * type->size))
            break;
    return done;
}

static bool add_dimensions(struct arguments *args, path name, const struct api_field *field,
                           uint64_t address, uint64_t length)
{
    char copy[3 * sizeof(uint64_t)];
    size_t size = field->type->size;
    if (!length || length > 3 || !peek(copy, (const void *)address, length * size))
        return false;
    struct plugin_arg arg = { .type = PLUGIN_DIM3 };
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t value = axis < length ? load(copy + axis * size, size) : field->form == API_EXTENT;
        if (value > UINT32_MAX)
            return add_list(args, name, field->type, address, length);
        arg.as_dim3[axis] = (uint32_t)value;
    }
    add(args, name, arg);
    return true;
}

// A pointer that is not or cannot be followed is shown itself.
static void add_field(struct arguments *args, path name, const struct api_type *owner,
                      const struct api_field *field, const char *base, bool follows)
{
    if (field->form == API_VALUE && follows) {
        add_value(args, name, field->type, base + field->offset);
        return;
    }
    uint64_t address = load(base + field->offset, sizeof(void *));
    const struct api_field *counter =
        field->length_field ? &owner->fields[field->length_field - 1] : NULL;
    uint64_t length = counter ? load(base + counter->offset, counter->type->size) : 3;
    if (follows && field->form == API_REFERENCE)
        follows = add_pointee(args, name, field->type, address);
    else if (follows && field->form == API_LIST)
        follows = add_list(args, name, field->type, address, length);
    else if (follows)
        follows = add_dimensions(args, name, field, address, length);
    if (!follows)
        add(args, name, number(PLUGIN_POINTER, address));
}

// NOLINTEND(misc-no-recursion)

static void add_parameters(struct arguments *args, const struct api_type *type,
                           const void *parameters, bool inputs, bool has_succeeded)
{
    args->count = args->text_bytes = 0;
    args->limit = PLUGIN_MAX_ARGS - RESERVED_ARGS;
    for (const struct api_field *field = type->fields; field < type->fields + type->count; field++)
        if ((field->timing == API_INPUT) == inputs)
            add_field(args, name_of(field->name), type, field, parameters,
                      field->timing != API_OUTPUT || has_succeeded);
    args->limit = PLUGIN_MAX_ARGS;
}

void api_call_begin(const struct api_function *function, const void *parameters, uint64_t link)
{
    struct arguments args;
    add_parameters(&args, &function->parameters, parameters, true, false);
    host->call_begin_with(name_of(function->name)->name, link, args.items, args.count);
}

void api_call_end(const struct api_function *function, const void *parameters, const void *result,
                  bool has_succeeded, struct plugin_call_end end)
{
    struct arguments args;
    add_parameters(&args, &function->parameters, parameters, false, has_succeeded);
    if (function->result)
        add_value(&args, name_of("result"), function->result, result);
    for (size_t i = 0; i < end.arg_count && args.count < args.limit; i++)
        args.items[args.count++] = end.args[i];
    end.args = args.items;
    end.arg_count = args.count;
    host->call_end(&end);
}

const struct api_field *api_field_matching(const struct api_function *function, const char *pattern)
{
    const struct api_type *type = &function->parameters;
    for (size_t i = 0; i < type->count; i++)
        if (!fnmatch(pattern, type->fields[i].name, FNM_EXTMATCH))
            return &type->fields[i];
    return NULL;
}

uint64_t api_value_of(const struct api_field *field, const void *parameters)
{
    return !field ? 0
                  : load((const char *)parameters + field->offset,
                         field->form == API_VALUE ? field->type->size : sizeof(void *));
}

size_t api_allocated(enum plugin_arg_type type, uint64_t memory, uint64_t size_bytes,
                     struct plugin_arg ret[static 2])
{
    ret[0] = (struct plugin_arg){ name_of("allocated")->name, type, .as_uint = memory };
    ret[1] =
        (struct plugin_arg){ name_of("allocated_bytes")->name, PLUGIN_UINT, .as_uint = size_bytes };
    return memory ? 2 : 0;
}

size_t api_freed(enum plugin_arg_type type, uint64_t memory, struct plugin_arg ret[static 1])
{
    ret[0] = (struct plugin_arg){ name_of("freed")->name, type, .as_uint = memory };
    return memory ? 1 : 0;
}

size_t api_memory(const struct api_function *function, const void *parameters, bool frees,
                  struct plugin_arg ret[static 2])
{
    const struct api_field *fields = function->parameters.fields;
    uint64_t pointer = api_value_of(&fields[0], parameters);
    if (frees)
        return api_freed(PLUGIN_POINTER, pointer, ret);
    return peek(&pointer, (const void *)pointer, sizeof(pointer))
               ? api_allocated(PLUGIN_POINTER, pointer, api_value_of(&fields[1], parameters), ret)
               : 0;
}
