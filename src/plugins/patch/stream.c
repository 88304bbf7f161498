// --trace and --races: every event goes to the trail, and the views do the rest.
#include "plugins/patch/encoder.h"
#include "plugins/patch/mode.h"
#include "plugins/patch/rings.h"

#include <time.h>

enum {
    // So that a slow or hung kernel's few events reach the trail.
    POLLS_BETWEEN_THOROUGH_READS = 100,
    // An ended kernel's events may lie behind one that another kernel has yet to write.
    STRAGGLER_READS = 200,
};

_Static_assert(STREAM_SLOT_MASK + 1 == PATCH_MAX_LAUNCHES, "an event names its launch by slot");

enum {
    TRACE = INSPECT_TRACE,
    RACES = INSPECT_RACES,
    BOTH = TRACE | RACES,
};

#define PATCH(modes, instruction, name, kinds)                                                     \
    {                                                                                              \
        modes,                                                                                     \
        {                                                                                          \
            SANITIZER_INSTRUCTION_##instruction, "stream_" #name, kinds                            \
        }                                                                                          \
    }

static const struct {
    unsigned modes;
    struct patch patch;
} choices[] = {
    PATCH(BOTH, BLOCK_EXIT, exit, 0),
    PATCH(TRACE, GLOBAL_MEMORY_ACCESS, global, INSTRUCTION_GLOBAL),
    PATCH(BOTH, SHARED_MEMORY_ACCESS, shared, INSTRUCTION_SHARED),
    PATCH(TRACE, LOCAL_MEMORY_ACCESS, local, INSTRUCTION_LOCAL),
    PATCH(BOTH, REMOTE_SHARED_MEMORY_ACCESS, remote_shared, INSTRUCTION_SHARED),
    PATCH(BOTH, MATRIX_MEMORY_ACCESS, matrix, INSTRUCTION_SHARED),
    PATCH(BOTH, MEMCPY_ASYNC, async_copy, INSTRUCTION_COPY),
    PATCH(BOTH, PIPELINE_COMMIT, async_commit, INSTRUCTION_COPY),
    PATCH(BOTH, PIPELINE_WAIT, async_wait, INSTRUCTION_COPY),
    PATCH(BOTH, MEMCPY_ASYNC_BARRIER, async_barrier, INSTRUCTION_BARRIER),
    PATCH(BOTH, BARRIER, barrier, INSTRUCTION_BARRIER),
    PATCH(RACES, BARRIER_RELEASE, barrier_release, INSTRUCTION_BARRIER),
    PATCH(TRACE, SYNCWARP, syncwarp, INSTRUCTION_BARRIER),
    PATCH(BOTH, CUDA_BARRIER, mbarrier, INSTRUCTION_BARRIER),
    PATCH(BOTH, CLUSTER_BARRIER_ARRIVE, cluster_arrive, INSTRUCTION_BARRIER),
    PATCH(BOTH, CLUSTER_BARRIER_WAIT, cluster_wait, INSTRUCTION_BARRIER),
    PATCH(TRACE, SHFL, shuffle, INSTRUCTION_SHUFFLE),
    PATCH(TRACE, CALL, call, INSTRUCTION_CALL),
    PATCH(TRACE, RET, return, INSTRUCTION_CALL),
    PATCH(BOTH, WARPGROUP_MMA_ASYNC, wgmma, INSTRUCTION_MATRIX),
    PATCH(TRACE, WARPGROUP_WAIT_GROUP, wgmma_wait, INSTRUCTION_MATRIX),
    PATCH(TRACE, WARPGROUP_FENCE, wgmma_fence, INSTRUCTION_MATRIX),
    PATCH(BOTH, ASYNC_STORE, async_store, INSTRUCTION_COPY),
    PATCH(BOTH, ASYNC_REDUCTION, async_reduction, INSTRUCTION_COPY),
    PATCH(BOTH, BULK_COPY_GLOBAL_TO_SHARED, bulk_load, INSTRUCTION_COPY),
    PATCH(BOTH, BULK_COPY_SHARED_TO_GLOBAL, bulk_store, INSTRUCTION_COPY),
    PATCH(BOTH, BULK_COPY_SHARED_TO_SHARED, bulk_shared, INSTRUCTION_COPY),
    PATCH(BOTH, BULK_REDUCTION_SHARED_TO_GLOBAL, bulk_reduce_global, INSTRUCTION_COPY),
    PATCH(BOTH, BULK_REDUCTION_SHARED_TO_SHARED, bulk_reduce_shared, INSTRUCTION_COPY),
};

static struct patch patches[sizeof(choices) / sizeof(*choices) + 1];

struct stream {
    struct rings *rings;
    struct encoder *encoder;
    struct encoder_sink sink; // its context is the launch that the encoder is on
    uintptr_t argument;
    unsigned poll_count;
    struct {
        struct patch_launch *_Atomic launch;
        uint64_t exited_threads;
    } slots[PATCH_MAX_LAUNCHES];
};

static bool start(void)
{
    size_t count = 0;
    for (size_t i = 0; i < sizeof(choices) / sizeof(*choices); i++)
        if (choices[i].modes & inspect_settings.modes)
            patches[count++] = choices[i].patch;
    return true;
}

static bool locate(void *context, uint32_t pc, enum warp_event_kind kind, uint32_t *ret_function,
                   uint32_t *ret_offset)
{
    const struct patch_launch *launch = context;
    patch_locate(launch->kernel, pc, ret_function, ret_offset);
    return kind == WARP_EXIT || selects_instruction(inspect_settings.instructions,
                                                    warp_kinds[kind].instruction, *ret_offset);
}

static void emit(void *context, const void *record, size_t size_bytes)
{
    const struct patch_launch *launch = context;
    inspect_emit(INSPECTION_TRACE, launch->id, record, size_bytes);
}

// Returns the address of the device's side, or 0.
static uintptr_t set_up_device(CUcontext context, struct pinned_rings *pinned)
{
    struct stream_ring rings[STREAM_RINGS];
    for (size_t i = 0; i < STREAM_RINGS; i++)
        rings[i] = (struct stream_ring){ .limit = STREAM_RING_WORDS,
                                         .words = pinned->words[i],
                                         .tail = &pinned->tails[i].position };
    void *space;
    if (!sanitizer_check(sanitizer.Alloc(context, &space, STREAM_ALIGNMENT + sizeof(rings)),
                         "sanitizerAlloc"))
        return 0;
    uintptr_t aligned = ((uintptr_t)space + STREAM_ALIGNMENT - 1) & -(uintptr_t)STREAM_ALIGNMENT;
    Sanitizer_StreamHandle stream;
    bool is_ready =
        sanitizer_check(sanitizer.GetStreamHandle(context, NULL, &stream),
                        "sanitizerGetStreamHandle") &&
        sanitizer_check(
            sanitizer.MemcpyHostToDeviceAsync((void *)aligned, rings, sizeof(rings), stream),
            "sanitizerMemcpyHostToDeviceAsync") &&
        sanitizer_check(sanitizer.StreamSynchronize(stream), "sanitizerStreamSynchronize");
    return is_ready ? aligned : 0;
}

static void destroy(struct stream *stream)
{
    if (stream) {
        free(stream->rings);
        free(stream->encoder);
    }
    free(stream);
}

static bool open_stream(struct patch_context *context)
{
    void *pinned;
    if (!sanitizer_check(sanitizer.AllocHost(context->handle, &pinned, sizeof(struct pinned_rings)),
                         "sanitizerAllocHost"))
        return false;
    memset(pinned, 0, sizeof(struct pinned_rings));
    uintptr_t device = set_up_device(context->handle, pinned);
    if (!device)
        return false;
    struct stream *stream = calloc(1, sizeof(*stream));
    if (!stream || !(stream->encoder = encoder_create()) ||
        !(stream->rings = rings_create(pinned, inspect_settings.modes & INSPECT_RACES))) {
        inspect_notice("kernels run uninspected: out of memory");
        destroy(stream);
        return false;
    }
    stream->sink = (struct encoder_sink){ .locate = locate, .emit = emit };
    stream->argument = device | STREAM_IS_ON |
                       (inspect_settings.modes & TRACE ? STREAM_WANTS_SOURCES : 0) |
                       (settings_find(inspect_settings.text, "values") ? STREAM_WANTS_VALUES : 0);
    context->state = stream;
    return true;
}

static void *begin(struct patch_launch *launch)
{
    struct stream *stream = launch->kernel->context->state;
    stream->slots[launch->slot].launch = launch;
    return (void *)(stream->argument | launch->slot);
}

static void add_event(void *context, const union stream_header *event)
{
    struct stream *stream = context;
    struct patch_launch *launch = stream->slots[event->slot].launch;
    if (!launch) {
        host->lost(1);
        return;
    }
    if (launch != stream->sink.context) {
        encoder_flush(stream->encoder, &stream->sink);
        stream->sink.context = launch;
    }
    if (event->kind == WARP_EXIT)
        stream->slots[event->slot].exited_threads += (uint64_t)__builtin_popcount(event->lanes);
    encoder_add(stream->encoder, &stream->sink, event);
}

static bool read_events(struct stream *stream, bool is_thorough)
{
    if (rings_are_closed(stream->rings))
        return false;
    bool had_events = rings_read(stream->rings, is_thorough, add_event, stream);
    if (had_events)
        encoder_flush(stream->encoder, &stream->sink);
    if (rings_are_closed(stream->rings))
        inspect_notice("the rest of the program runs uninspected: it wrote over ticktrail's "
                       "memory. compute-sanitizer can find where");
    else if (!host->recording())
        rings_close(stream->rings);
    return had_events;
}

static bool poll_stream(struct patch_context *context, bool is_urgent)
{
    struct stream *stream = context->state;
    return read_events(stream,
                       is_urgent || ++stream->poll_count % POLLS_BETWEEN_THOROUGH_READS == 0);
}

static void finish(struct patch_launch *launch, bool has_ended)
{
    struct stream *stream = launch->kernel->context->state;
    uint64_t *exited = &stream->slots[launch->slot].exited_threads, threads = 1;
    for (size_t i = 0; i < 3; i++)
        threads *= (uint64_t)launch->grid[i] * launch->block[i];
    for (int left = has_ended ? STRAGGLER_READS : 1;
         left && *exited < threads && !rings_are_closed(stream->rings); left--)
        if (!read_events(stream, true) && has_ended)
            nanosleep(&(struct timespec){ .tv_nsec = 1000 * 1000 }, NULL);
    uint8_t is_whole = *exited >= threads;
    inspect_emit(INSPECTION_TRACE_END, launch->id, &is_whole, sizeof(is_whole));
    *exited = 0;
    stream->slots[launch->slot].launch = NULL;
}

// Its slots stay, since at exit another thread may be in begin().
static void close_stream(struct patch_context *context)
{
    struct stream *stream = context->state;
    rings_close(stream->rings);
    free(stream->rings);
    free(stream->encoder);
}

extern const unsigned char stream_fatbin[];

const struct patch_mode stream_mode = {
    .fatbin = stream_fatbin,
    .patches = patches,
    .start = start,
    .open = open_stream,
    .begin = begin,
    .poll = poll_stream,
    .finish = finish,
    .close = close_stream,
};
