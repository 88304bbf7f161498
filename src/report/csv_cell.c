#include "report/csv_cell.h"

void csv_append_cell(byte_buffer *out, const char *text)
{
    *vector_push(out) = '"';
    // A spreadsheet runs a cell that starts like a formula, quoted or not. A name's own apostrophe
    // gets one too, so that a script can always drop the first.
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\t\r\n'", first))
        *vector_push(out) = '\'';
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            *vector_push(out) = '"';
        *vector_push(out) = (uint8_t)*at;
    }
    *vector_push(out) = '"';
}
