// The arguments that a call shows for its messages, in the form of trail/args.h.
#pragma once

#include "record/names.h"
#include "wire/messages.h"

enum {
    MESSAGE_LABEL_COUNT = 16,
    MESSAGE_ARGS_MAX_BYTES = 128,
};

struct message_labels {
    uint32_t ids[MESSAGE_LABEL_COUNT];
};

void message_labels_init(struct message_labels *labels, struct names *names);

struct message_results {
    int error;
    bool has_received;   // exactly one message, which the rest describes
    bool shows_envelope; // its peer and tag are not those of the call's arguments
    int32_t peer, tag;
    uint64_t size_bytes;
};

// Both return the end of what they wrote. `asked` is what the call began with.
uint8_t *message_args_write(uint8_t *at, const struct message_labels *labels,
                            uint32_t request_count, const struct wire_message *asked, size_t count);
uint8_t *message_results_write(uint8_t *at, const struct message_labels *labels,
                               const struct message_results *results);
