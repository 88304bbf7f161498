// Gathers samples, waits and thread times from every thread into chunks.
#pragma once

#include "record/sink.h"
#include "trail/sample_chunk.h"

// Start from { sink }.
struct sample_output {
    struct sink *sink;
    struct sample_chunk chunk;
    uint64_t in_chunk[SAMPLE_KIND_COUNT], kept[SAMPLE_KIND_COUNT];
};

// Only a thread time has no frames.
void sample_output_put(struct sample_output *output, const struct stored_sample *sample,
                       const struct sample_frame *frames, size_t depth);

// Also frees its memory.
void sample_output_flush(struct sample_output *output);
