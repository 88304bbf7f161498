// CHUNK_MESSAGES: what calls sent, received and took part in. Programs repeat themselves, so each
// message names one of 256 recent ones, and only the fields that differ from it are stored.
#pragma once

#include "base/bytes.h"
#include "trail/format.h"

enum stored_message_kind {
    STORED_SEND,
    STORED_RECEIVE,
    STORED_COLLECTIVE,
    STORED_COLLECTIVE_OF_ALL,
    STORED_AWAITED = 4, // added to any of those: its call never returned
};

enum {
    MESSAGE_FIELD_COUNT = 9,
    MESSAGE_RECENT_COUNT = 256,
};

// See timeline_message in timeline/timeline.h.
struct stored_message {
    union {
        struct {
            uint64_t kind, thread, name, communicator, member_count;
            uint64_t peer_plus_1, tag_plus_1; // 0 for none, or any
            uint64_t size_bytes, sequence;
        };
        uint64_t fields[MESSAGE_FIELD_COUNT];
    };
    uint64_t start_ticks, wait_start_ticks, end_ticks; // in this order
};

// What the next message is told from. All zeros at the start of a chunk.
struct message_history {
    uint64_t recent[MESSAGE_RECENT_COUNT][MESSAGE_FIELD_COUNT];
    uint64_t end_ticks;
};

// All zeros is an empty one.
struct message_chunk {
    byte_buffer columns[CHUNK_MAX_COLUMNS];
    struct chunk_header header; // its kind, time range and number of messages
    struct message_history history;
};

void message_chunk_put(struct message_chunk *chunk, const struct stored_message *message);

static inline size_t message_chunk_bytes(const struct message_chunk *chunk)
{
    return chunk->columns[0].count + chunk->columns[1].count + chunk->columns[2].count;
}

// Both leave it empty, and the first keeps its memory.
void message_chunk_reset(struct message_chunk *chunk);
void message_chunk_deinit(struct message_chunk *chunk);

// False at the end, or once a column has failed.
bool message_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS],
                       struct message_history *history, struct stored_message *ret);
