#include "record/work_output.h"

void work_output_put(struct work_output *output, const struct stored_work *work, struct cursor args)
{
    if (work->flags & WORK_HAS_THREAD)
        sink_use_thread(output->sink, work->thread,
                        work->flags & WORK_IS_SPAN ? work->end_ticks : work->latest_ticks);
    bool is_full = work_chunk_bytes(&output->chunk) >= sink_chunk_bytes(output->sink);
    // Only the last pending chunk counts, so it keeps the first work, which the rest waits for.
    if (is_full && output->kind == CHUNK_PENDING)
        return;
    if (is_full)
        work_output_flush(output);
    work_chunk_put(&output->chunk, work, args);
    output->chunk_spans += work->flags & WORK_IS_SPAN;
}

void work_output_flush(struct work_output *output)
{
    struct work_chunk *chunk = &output->chunk;
    chunk->header.kind = output->kind;
    if (sink_chunk(output->sink, chunk->header, chunk->columns)) {
        output->kept_spans += output->chunk_spans;
        output->kept_work += chunk->header.slice_count - output->chunk_spans;
    }
    output->chunk_spans = 0;
    work_chunk_deinit(chunk);
}

struct cursor no_args(void)
{
    return cursor_over("", 1);
}
