#include "export/text_buffer.h"

#include <math.h>
#include <stdio.h>

void put_unsigned(byte_buffer *out, uint64_t value)
{
    enum {
        MAX_DIGITS = 20
    };
    size_t digits = 1;
    for (uint64_t limit = 10; digits < MAX_DIGITS && value >= limit; limit *= 10)
        digits++;
    vector_reserve(out, MAX_DIGITS);
    out->count += digits;
    for (uint8_t *at = out->items + out->count; digits--; value /= 10)
        *--at = (uint8_t)('0' + value % 10);
}

void put_signed(byte_buffer *out, int64_t value)
{
    if (value < 0)
        put_char(out, '-');
    put_unsigned(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void put_real(byte_buffer *out, double value)
{
    char text[32] = "nan";
    for (int digits = 15; digits <= 17 && !isnan(value); digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    put_string(out, text);
}

void drain(byte_buffer *out, struct output *output)
{
    output_write(output, out->items, out->count);
    out->count = 0;
}

void put_spelled(byte_buffer *out, struct spellings *spellings, const char *text)
{
    uint64_t key = map_key_of(text, strlen(text), 0);
    const struct map_entry *known = map_find(&spellings->known, key);
    byte_buffer *spelled = known ? known->pointer : xcalloc(1, sizeof(*spelled));
    if (!known) {
        spellings->spell(spelled, text);
        map_insert(&spellings->known, key)->pointer = spelled;
    }
    put_bytes(out, spelled->items, spelled->count);
}

void spellings_deinit(struct spellings *spellings)
{
    map_for_each (entry, &spellings->known) {
        text_buffer_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&spellings->known);
}
