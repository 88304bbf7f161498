// Turns the device's events into INSPECTION_TRACE records. Each event is stored as its difference
// from the last one at the same instruction, which the recorder's compression then folds.
#pragma once

#include "plugins/patch/stream_wire.h"

// Of the launch whose events are being added.
struct encoder_sink {
    void *context;
    // False leaves the instruction's events out.
    bool (*locate)(void *context, uint32_t pc, enum warp_event_kind kind, uint32_t *ret_function,
                   uint32_t *ret_offset);
    void (*emit)(void *context, const void *record, size_t size_bytes);
};

// NULL if memory ran out. Free it with free().
struct encoder *encoder_create(void);

// How many words the event has, with its header. 0 if the header is not one that a patch wrote.
size_t stream_event_words(const union stream_header *header);

// `event` has its words in a row. Flush before giving another sink.
void encoder_add(struct encoder *encoder, const struct encoder_sink *sink,
                 const union stream_header *event);
void encoder_flush(struct encoder *encoder, const struct encoder_sink *sink);
