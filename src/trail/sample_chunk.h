// CHUNK_SAMPLES: samples, waits and thread times, of any threads. A stack is stored as what it does
// not share with the one before.
#pragma once

#include "base/bytes.h"
#include "trail/format.h"
#include "trail/model.h"

// struct timeline_sample describes the fields.
struct stored_sample {
    enum sample_kind kind;
    uint32_t flags, thread;
    uint64_t start_ticks, end_ticks;
    uint64_t count, running_ns, queued_ns, object;
};

// Outermost first.
typedef VECTOR(struct sample_frame) sample_stack;

// All zeros is an empty one.
struct sample_chunk {
    byte_buffer columns[CHUNK_MAX_COLUMNS];
    struct chunk_header header; // its time range and count
    uint64_t last_ticks;
    sample_stack last_stack;
};

// The depth is at most SAMPLE_MAX_DEPTH.
void sample_chunk_put(struct sample_chunk *chunk, const struct stored_sample *sample,
                      const struct sample_frame *frames, size_t depth);
size_t sample_chunk_bytes(const struct sample_chunk *chunk);
void sample_chunk_deinit(struct sample_chunk *chunk);

// `sample` and `stack` hold the previous ones, or zeros at first. A thread time leaves the stack
// alone. `ret_shared` is how many frames did not change. False at the end, or once a column has
// failed.
bool sample_chunk_get(struct cursor columns[static CHUNK_MAX_COLUMNS], struct stored_sample *sample,
                      sample_stack *stack, size_t *ret_shared);
