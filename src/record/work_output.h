// Gathers device work and spans from every process into chunks.
#pragma once

#include "record/sink.h"
#include "trail/work_chunk.h"

// Start from { sink, kind }.
struct work_output {
    struct sink *sink;
    enum chunk_kind kind;
    struct work_chunk chunk;
    uint64_t chunk_spans;
    uint64_t kept_spans, kept_work;
};

void work_output_put(struct work_output *output, const struct stored_work *work,
                     struct cursor args);

// Writes a chunk even if it is empty.
void work_output_flush(struct work_output *output);

// For work that has no arguments.
struct cursor no_args(void);
