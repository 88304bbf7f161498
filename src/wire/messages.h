// What the records of an API call that passes messages hold.
#pragma once

#include "wire/events.h"

#include <stdbool.h>

enum wire_message_kind {
    WIRE_SEND,
    WIRE_RECEIVE,
    WIRE_COLLECTIVE,
    WIRE_COLLECTIVE_OF_ALL,
};

enum {
    WIRE_ANY = -1,
    WIRE_NO_PEER = -2,
    WIRE_WORLD = 1,
    WIRE_MAX_MESSAGES = 16, // in one record
    WIRE_CALL_NAME_BITS = 24,
    WIRE_MAX_REQUEST_COUNT = (1 << 24) - 1,
};

// A plugin_message: see runtime/plugin.h.
struct wire_message {
    uint64_t communicator, sequence, size_bytes, start_ticks;
    int32_t peer, tag;
    uint32_t name;
    uint32_t member_count : 30, kind : 2;
};

_Static_assert(sizeof(struct wire_message) % WIRE_SLOT_BYTES == 0 &&
                   WIRE_MAX_MESSAGES * sizeof(struct wire_message) <= WIRE_MAX_PAYLOAD_BYTES,
               "a record needs neither padding nor parts");

static inline bool wire_holds_messages(enum wire_record_type type)
{
    return type >= WIRE_MESSAGES_BEGIN && type <= WIRE_MESSAGES_END;
}
