// Pieces of JSON, written straight into a buffer: a tree for each event would take far longer.
#pragma once

#include "export/text_buffer.h"

// Any bytes, in quotes. It fits `struct spellings`.
void spell_json_string(byte_buffer *out, const char *text);

// JSON has no number for what is not finite, so that becomes "inf", "-inf" or "nan".
void put_json_real(byte_buffer *out, double value);

// One object of both lists. The second of two equal names is "NAME#2".
void put_json_args(byte_buffer *out, struct spellings *strings, const struct name *names,
                   struct args first, struct args more);
