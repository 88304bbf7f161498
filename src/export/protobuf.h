// Appends protocol buffer fields to a byte string.
#pragma once

#include "base/bytes.h"

#include <endian.h>

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_SIZED = 2
};

#define PROTO_TAG(field, wire_type) ((field) << 3 | (wire_type))

// For every integer type but the zigzag and fixed ones, and for enums and booleans.
static inline void proto_number(byte_buffer *out, unsigned field, uint64_t value)
{
    put_varint(out, PROTO_TAG(field, WIRE_VARINT));
    put_varint(out, value);
}

static inline void proto_fixed64(byte_buffer *out, unsigned field, uint64_t value)
{
    put_varint(out, PROTO_TAG(field, WIRE_FIXED64));
    value = htole64(value);
    put_bytes(out, &value, sizeof(value));
}

static inline void proto_double(byte_buffer *out, unsigned field, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    proto_fixed64(out, field, bits);
}

static inline void proto_bytes(byte_buffer *out, unsigned field, const void *bytes, size_t size)
{
    put_varint(out, PROTO_TAG(field, WIRE_SIZED));
    put_varint(out, size);
    put_bytes(out, bytes, size);
}

// Escapes what is not UTF-8, which a string field may not hold.
void proto_text(byte_buffer *out, unsigned field, const char *text);

// Starts a nested message, and returns what proto_close() needs to end it.
static inline size_t proto_open(byte_buffer *out, unsigned field)
{
    put_varint(out, PROTO_TAG(field, WIRE_SIZED));
    put_varint(out, 0);
    return out->count;
}

void proto_close(byte_buffer *out, size_t start);
