// Appending to and reading from byte strings, with LEB128 varints.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    VARINT_MAX_BYTES = 10
};

// Free it with vector_deinit().
typedef VECTOR(uint8_t) byte_buffer;

// Returns the end of what it wrote.
static inline uint8_t *varint_write(uint8_t *at, uint64_t value)
{
    for (; __builtin_expect(value > 127, 0); value >>= 7)
        *at++ = (uint8_t)(value | 128);
    *at++ = (uint8_t)value;
    return at;
}

static inline void put_varint(byte_buffer *buffer, uint64_t value)
{
    vector_reserve(buffer, VARINT_MAX_BYTES);
    buffer->count = (size_t)(varint_write(buffer->items + buffer->count, value) - buffer->items);
}

// Short for a `value` near `base`, on either side.
static inline void put_delta(byte_buffer *buffer, uint64_t value, uint64_t base)
{
    uint64_t delta = value - base;
    put_varint(buffer, (delta << 1) ^ (0 - (delta >> 63)));
}

static inline void put_bytes(byte_buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    vector_reserve(buffer, size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

// Writes the text and its terminator. NULL reads back as "".
static inline void put_text(byte_buffer *buffer, const char *text)
{
    put_bytes(buffer, text ? text : "", text ? strlen(text) + 1 : 1);
}

// Reading past the end is safe: it gives zeros or "", and sets `failed`.
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    const uint8_t *at = size ? bytes : (const void *)"";
    return (struct cursor){ .at = at, .end = at + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

static inline uint64_t get_varint(struct cursor *cursor)
{
    if (__builtin_expect(cursor->at < cursor->end && *cursor->at < 128, 1))
        return *cursor->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

// Fails on a value that is not below `limit`.
static inline uint32_t get_below(struct cursor *cursor, uint64_t limit)
{
    uint64_t value = get_varint(cursor);
    if (value < limit && value <= UINT32_MAX)
        return (uint32_t)value;
    cursor_fail(cursor);
    return 0;
}

static inline uint32_t get_u32(struct cursor *cursor)
{
    return get_below(cursor, UINT64_MAX);
}

static inline uint64_t get_delta(struct cursor *cursor, uint64_t base)
{
    uint64_t zigzag = get_varint(cursor);
    return base + ((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

// The result points into the cursor's bytes.
static inline const char *get_text(struct cursor *cursor)
{
    const uint8_t *text = cursor->at;
    const uint8_t *terminator = memchr(text, 0, cursor_left(cursor));
    if (!terminator) {
        cursor_fail(cursor);
        return "";
    }
    cursor->at = terminator + 1;
    return (const char *)text;
}

// Takes the next `size` bytes as a cursor of their own.
static inline struct cursor get_part(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return *cursor;
    }
    cursor->at += size;
    return cursor_over(cursor->at - size, size);
}
