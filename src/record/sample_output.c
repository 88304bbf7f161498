#include "record/sample_output.h"

void sample_output_put(struct sample_output *output, const struct stored_sample *sample,
                       const struct sample_frame *frames, size_t depth)
{
    sink_use_thread(output->sink, sample->thread, sample->end_ticks);
    if (sample_chunk_bytes(&output->chunk) >= sink_chunk_bytes(output->sink))
        sample_output_flush(output);
    sample_chunk_put(&output->chunk, sample, frames, depth);
    output->in_chunk[sample->kind] += sample->count;
}

void sample_output_flush(struct sample_output *output)
{
    struct sample_chunk *chunk = &output->chunk;
    chunk->header.kind = CHUNK_SAMPLES;
    bool is_kept =
        chunk->header.slice_count && sink_chunk(output->sink, chunk->header, chunk->columns);
    for (int kind = 0; kind < SAMPLE_KIND_COUNT; kind++) {
        output->kept[kind] += is_kept ? output->in_chunk[kind] : 0;
        output->in_chunk[kind] = 0;
    }
    sample_chunk_deinit(chunk);
}
