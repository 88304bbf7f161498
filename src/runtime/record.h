// Builds a record of any length on the stack, and sends it. Signal-safe.
#pragma once

#include "runtime/sys.h"

enum record_target {
    TO_THREAD,
    TO_THREAD_COUNTED, // its loss is that of an event
    TO_PROCESS,        // never dropped
};

struct record {
    enum record_target target;
    enum wire_record_type type;
    uint64_t value;
    uint32_t size_bytes;
    bool exclusive; // nothing else can write to the ring until the record ends
    bool failed;
    uint64_t signal_mask;
    union {
        struct wire_slot slots[1 + WIRE_MAX_PAYLOAD_BYTES / WIRE_SLOT_BYTES];
        struct {
            struct wire_slot header;
            uint8_t payload[WIRE_MAX_PAYLOAD_BYTES];
        };
    };
};

void record_begin(struct record *record, enum record_target target, enum wire_record_type type,
                  uint64_t value);
void record_number(struct record *record, uint64_t number);
void record_bytes(struct record *record, const void *bytes, size_t size);
// Adds to a text, which record_text() ends.
void record_chars(struct record *record, const char *chars, size_t max_bytes);
// NULL is "".
void record_text(struct record *record, const char *text);
void record_end(struct record *record);
