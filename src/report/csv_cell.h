#pragma once

#include "base/bytes.h"

// Appends the text as one quoted cell of RFC 4180, which no spreadsheet takes for a formula.
void csv_append_cell(byte_buffer *out, const char *text);
