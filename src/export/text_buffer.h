// Builds text on its way to an output, fast enough for a line for each event.
#pragma once

#include "base/bytes.h"
#include "export/output.h"

static inline void text_buffer_deinit(byte_buffer *out)
{
    vector_deinit(out);
}

static inline void put_char(byte_buffer *out, char character)
{
    *vector_push(out) = (uint8_t)character;
}

// Without its terminator.
static inline void put_string(byte_buffer *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

void put_unsigned(byte_buffer *out, uint64_t value);
void put_signed(byte_buffer *out, int64_t value);

// With enough digits to read back the same: 0.1, 1e+30, inf, -inf or nan.
void put_real(byte_buffer *out, double value);

// Each writes the buffer out and empties it.
void drain(byte_buffer *out, struct output *output);

static inline void drain_if_full(byte_buffer *out, struct output *output)
{
    if (out->count >= 1 << 16)
        drain(out, output);
}

// Remembers how a format spells each text, so its memory follows the distinct texts. Start from the
// first field.
struct spellings {
    void (*spell)(byte_buffer *out, const char *text);
    struct map known;
};

void put_spelled(byte_buffer *out, struct spellings *spellings, const char *text);
void spellings_deinit(struct spellings *spellings);
