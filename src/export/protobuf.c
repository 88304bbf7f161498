#include "export/protobuf.h"

#include "base/text.h"

void proto_text(byte_buffer *out, unsigned field, const char *text)
{
    size_t size = 0;
    while (text[size] && (unsigned char)text[size] < 128)
        size++;
    if (!text[size]) {
        proto_bytes(out, field, text, size);
        return;
    }
    autofree char *valid = text_as_utf8(text);
    proto_bytes(out, field, valid, strlen(valid));
}

void proto_close(byte_buffer *out, size_t start)
{
    size_t size = out->count - start;
    // proto_open() left one byte for the size, which is nearly always enough.
    if (size > 127) {
        uint8_t varint[VARINT_MAX_BYTES];
        size_t extra = (size_t)(varint_write(varint, size) - varint) - 1;
        vector_reserve(out, extra);
        memmove(out->items + start + extra, out->items + start, size);
        out->count += extra;
    }
    varint_write(out->items + start - 1, size);
}
