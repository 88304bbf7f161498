// Describes a vendor's functions as data. A call's parameters are the fields of one struct.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum api_kind {
    API_INT,
    API_UINT,
    API_FLOAT,
    API_POINTER,
    API_HANDLE,
    API_TEXT,
    API_CHARS, // an array that holds a text
    API_ENUM,
    API_FLAGS,
    API_DIM3, // three 32-bit numbers
    API_STRUCT,
};

struct api_constant {
    int64_t value;
    const char *name;
};

struct api_type {
    enum api_kind kind;
    uint32_t size;
    size_t count;                         // of either list
    const struct api_constant *constants; // of equal values, the first is shown
    const struct api_field *fields;
};

// Where a field's value is. All but the first are pointers.
enum api_form {
    API_VALUE,
    API_REFERENCE,
    API_LIST,   // shown as name[0], name[1]...
    API_EXTENT, // up to three numbers, shown as x,y,z, with 1 for those that it lacks
    API_ORIGIN, // the same, with 0
};

enum api_timing {
    API_INPUT,
    API_OUTPUT, // followed only if the call succeeded, since it may hold anything otherwise
    API_STATUS, // followed after any call
};

struct api_field {
    const char *name;
    const struct api_type *type;
    uint32_t offset;
    enum api_form form;
    enum api_timing timing;
    // Of a list, extent or origin: the earlier field that holds its length, counted from 1. An
    // extent or origin with none has three numbers.
    uint32_t length_field;
};

struct api_function {
    const char *name;
    struct api_type parameters;
    const struct api_type *result; // or NULL
};

#define API_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
