#include "record/sampling/proc_files.h"
#include "record/sampling/sampler.h"
#include "record/thread_messages.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    // Deeper stacks get a keyframe only after several times its size in events, which keeps deep
    // recursion linear.
    CHEAP_KEYFRAME_FRAMES = 256,
    BYTES_PER_KEYFRAME_FRAME = 16,
    MAX_KEYFRAME_FRAMES = 2 << 20,
};

_Static_assert((int)CALL_STACK_HOME == STACK_THREAD &&
                   (int)CALL_STACK_COROUTINE == STACK_COROUTINE &&
                   (int)CALL_STACK_SIGNAL == STACK_SIGNAL && (int)CALL_STACK_RANGES == STACK_RANGES,
               "kinds are stored as they are");

static void reread_name(struct ring *ring)
{
    autofree char *path = xasprintf("/proc/%u/task/%u/comm", ring->pid, ring->tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    char name[sizeof(ring->name)] = { 0 };
    ssize_t size = read(fd, name, sizeof(name) - 1);
    close(fd);
    if (size <= 0)
        return;
    name[size - 1] = 0;
    // After an exec, it is another program's name.
    if (strcmp(name, ring->name) != 0 && !wire_holder_died(&ring->shared->writer) &&
        proc_is_descendant(ring->pid))
        memcpy(ring->name, name, sizeof(name));
}

static void describe(struct thread *thread)
{
    const struct ring *ring = thread->ring;
    const struct map_entry *given =
        map_find(&thread->process->thread_names, (uint64_t)ring->tid + 1);
    const char *name = given ? given->pointer : ring->name;
    if (thread->has_id && !strcmp(name, thread->name))
        return;
    thread->has_id = true;
    free(thread->name);
    thread->name = xstrdup(name);
    sampler_rename_thread(thread->recorder->sampler, thread);
    sink_entry(
        thread->recorder->sink,
        &(struct entry){ .type = ENTRY_THREAD,
                         .id = thread->id,
                         .thread = { name, ring->start_ticks, thread->process->id, ring->tid } });
}

uint32_t thread_id(struct thread *thread)
{
    if (!thread->has_id)
        describe(thread);
    return thread->id;
}

void thread_describe(struct thread *thread)
{
    bool has_events = thread->has_chunk && !thread->state.is_muted;
    if (has_events && !thread->ring->writer_died)
        reread_name(thread->ring);
    if (has_events || thread->has_id)
        describe(thread);
}

static void put_stack(byte_buffer *buffer, const struct call_stack *stack)
{
    put_varint(buffer, stack->number);
    put_varint(buffer, stack->kind);
    put_varint(buffer, stack->domain);
}

static void put_keyframe(struct thread *thread)
{
    byte_buffer keyframe = { 0 };
    vector_for_each (stack, &thread->stacks.all) {
        if (!call_stack_depth(*stack))
            continue;
        put_stack(&keyframe, *stack);
        put_varint(&keyframe, call_stack_depth(*stack));
        uint64_t ticks = thread->ticks;
        for (const struct open_call *call = (*stack)->calls.items + 1;
             call <= call_stack_top(*stack); call++) {
            put_varint(&keyframe, call->name);
            put_delta(&keyframe, call->start_ticks, ticks);
            ticks = call->start_ticks;
        }
    }
    byte_buffer *details = &thread->chunk.columns[COLUMN_DETAILS];
    put_varint(details, keyframe.count);
    put_bytes(details, keyframe.items, keyframe.count);
    vector_deinit(&keyframe);
    thread->chunk.flags |= CHUNK_KEYFRAME;
    thread->chunk.keyframe_bytes = details->count;
}

static void begin_chunk(struct thread *thread)
{
    thread_chunk_reset(&thread->chunk, thread->ticks);
    thread->has_chunk = true;
    thread->chunk_stack = NULL;
    size_t frames = stack_set_open_calls(&thread->stacks);
    if (!thread->state.is_muted && frames <= MAX_KEYFRAME_FRAMES &&
        (frames <= CHEAP_KEYFRAME_FRAMES ||
         frames <= thread->bytes_since_keyframe / BYTES_PER_KEYFRAME_FRAME))
        put_keyframe(thread);
}

byte_buffer *thread_put(struct thread *thread, const struct call_stack *stack, uint64_t operation)
{
    if (!thread->has_chunk)
        begin_chunk(thread);
    if (stack && stack != thread->chunk_stack)
        put_stack(thread_chunk_put(&thread->chunk, OP_SWITCH, thread->ticks), stack);
    if (stack)
        thread->chunk_stack = stack;
    return operation == OP_SWITCH ? NULL
                                  : thread_chunk_put(&thread->chunk, operation, thread->ticks);
}

bool thread_can_enter(struct thread *thread, const struct call_stack *stack)
{
    bool is_too_deep = call_stack_depth(stack) >= TRAIL_MAX_DEPTH;
    thread->recorder->lost[LOSS_TOO_DEEP] += is_too_deep;
    return !is_too_deep;
}

void thread_push(struct thread *thread, struct call_stack *stack, uint32_t name,
                 uint64_t stack_pointer)
{
    *vector_push(&stack->calls) = (struct open_call){ stack_pointer, thread->ticks, name };
    thread->chunk.slice_count++;
}

void thread_pop(struct thread *thread, struct call_stack *stack, enum thread_operation operation)
{
    thread_put(thread, stack, operation);
    stack->calls.count--;
}

void thread_unwind_below(struct thread *thread, struct call_stack *stack, uint64_t stack_pointer)
{
    while (call_stack_top(stack)->stack_pointer < stack_pointer)
        thread_pop(thread, stack, OP_UNWOUND);
}

void thread_abandon(void *context, struct call_stack *stack, bool for_good)
{
    struct thread *thread = context;
    if (for_good || call_stack_depth(stack))
        put_varint(thread_put(thread, stack, OP_ABANDON), for_good);
    thread->chunk_stack = NULL;
}

static void write_chunk(struct thread *thread)
{
    const struct thread_chunk *chunk = &thread->chunk;
    struct chunk_header header = { .kind = CHUNK_THREAD,
                                   .flags = chunk->flags,
                                   .thread = thread_id(thread),
                                   .sequence = thread->sequence++,
                                   .slice_count = chunk->slice_count,
                                   .begin_ticks = chunk->begin_ticks,
                                   .end_ticks = chunk->last_ticks };
    if (chunk->flags & CHUNK_KEYFRAME || thread->bytes_since_keyframe == UINT64_MAX)
        thread->bytes_since_keyframe = 0;
    thread->bytes_since_keyframe += thread_chunk_bytes(chunk);
    if (!sink_chunk(thread->recorder->sink, header, chunk->columns))
        return;
    const struct tally *tally = &thread->tally;
    struct tally *kept = &thread->recorder->kept;
    kept->calls += tally->calls;
    kept->markers += tally->markers;
    kept->api_calls += tally->api_calls;
}

void thread_flush(struct thread *thread, bool going_idle)
{
    if (thread->has_chunk && !thread->state.is_muted)
        write_chunk(thread);
    if (thread->has_chunk)
        thread->flushed_ticks = thread->chunk.last_ticks;
    thread_messages_flush(thread, going_idle);
    thread->has_chunk = false;
    thread->chunk_stack = NULL;
    thread->tally = (struct tally){ 0 };
    thread_chunk_reset(&thread->chunk, thread->ticks);
    if (going_idle)
        thread_chunk_deinit(&thread->chunk);
}
