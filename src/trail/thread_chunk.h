// CHUNK_THREAD: one thread's events, as operations on its stacks. Each operation has a number in
// one column and a time step in another, which compress far better apart. The rest goes in a third.
#pragma once

#include "trail/args.h"
#include "trail/format.h"

enum {
    COLUMN_OPERATIONS,
    COLUMN_TIMES,
    COLUMN_DETAILS
};

// The comments give the details. A <stack> is its number, its stack_kind, and its domain's name
// plus 1, or 0.
//
// With CHUNK_KEYFRAME the details begin with a size in bytes and then, for each stack with frames:
// <stack>, depth, and each frame, outermost first, as its name and its start. A start is a step
// from that of the frame before, or of the chunk.
enum thread_operation {
    OP_EXIT,
    OP_UNWOUND,
    OP_SWITCH,         // <stack>, which later operations act on. A chunk has none at first
    OP_ENTER_DETAILED, // name, has a link, [a step from the chunk's last link], arguments
    OP_EXIT_DETAILED,  // arguments
    OP_MARK,           // name, arguments
    OP_COUNTER,        // name, the bits of a double
    OP_ABANDON,        // whether the stack is gone for good. Its frames are unfinished
    OP_GAP,            // events lost. Every frame is unfinished, as of the previous operation
    OP_PAUSE,          // every frame is clipped; a keyframe follows
    OP_END,            // whether the thread lived to the end of its process
    OP_ENTER_STAND_IN, // name. An untimed function, for as long as a timed call that it made
    OP_ENTER = 16,     // plus the name
};

struct thread_chunk {
    byte_buffer columns[CHUNK_MAX_COLUMNS];
    uint64_t begin_ticks, last_ticks;
    uint64_t last_link;
    uint32_t slice_count;
    uint8_t flags;
    size_t keyframe_bytes;
};

// Empties it, and keeps its memory.
static inline void thread_chunk_reset(struct thread_chunk *chunk, uint64_t ticks)
{
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        chunk->columns[i].count = 0;
    chunk->begin_ticks = chunk->last_ticks = ticks;
    chunk->last_link = chunk->slice_count = 0;
    chunk->flags = 0;
    chunk->keyframe_bytes = 0;
}

static inline void thread_chunk_deinit(struct thread_chunk *chunk)
{
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        vector_deinit(&chunk->columns[i]);
}

// Of its events alone.
static inline size_t thread_chunk_bytes(const struct thread_chunk *chunk)
{
    return chunk->columns[0].count + chunk->columns[1].count + chunk->columns[2].count -
           chunk->keyframe_bytes;
}

// `ticks` is not before the previous operation's. Returns the column for the details.
static inline byte_buffer *thread_chunk_put(struct thread_chunk *chunk, uint64_t operation,
                                            uint64_t ticks)
{
    put_varint(&chunk->columns[COLUMN_OPERATIONS], operation);
    put_varint(&chunk->columns[COLUMN_TIMES], ticks - chunk->last_ticks);
    chunk->last_ticks = ticks;
    return &chunk->columns[COLUMN_DETAILS];
}
