#include "record/inspect/inspector.h"

#include "inspection/sent.h"
#include "record/inspect/kernel_tally.h"
#include "record/inspect/listings.h"
#include "record/thread_samples.h"
#include "symbols/symbols.h"
#include "trail/inspection_chunk.h"

#include <sys/param.h>

struct inspected_process {
    VECTOR(struct cubin *) cubins;
    uint32_t function_count;
    uint64_t save_serial; // that it waits for, or 0
};

struct inspector {
    struct recorder *recorder;
    const struct record_options *options;
    struct inspection_chunk index, records;
    struct listings listings;
    struct kernel_tally kernels;
    uint64_t launch_count;
    bool is_save_new, has_heard_notice;
    byte_buffer scratch;
};

static void write_chunk(struct inspector *inspector, struct inspection_chunk *chunk)
{
    if (chunk->header.slice_count)
        sink_chunk(inspector->recorder->sink, chunk->header, chunk->columns);
    chunk->header.slice_count = 0;
    chunk->columns[0].count = chunk->columns[1].count = 0;
}

static void put_index(struct inspector *inspector, struct stored_inspection record)
{
    inspection_chunk_put(&inspector->index, &record);
    if (inspection_chunk_bytes(&inspector->index) >= sink_chunk_bytes(inspector->recorder->sink))
        write_chunk(inspector, &inspector->index);
}

static void put_scratch(struct inspector *inspector, enum inspection_kind kind,
                        const struct process *process, uint32_t id)
{
    struct cursor payload = cursor_over(inspector->scratch.items, inspector->scratch.count);
    put_index(inspector, (struct stored_inspection){ kind, process->id, id, payload });
    inspector->scratch.count = 0;
}

static void store_listing(void *context, struct cursor listing)
{
    put_index(context,
              (struct stored_inspection){ .kind = INSPECTION_LISTING, .payload = listing });
}

static void store_kernel(void *context, struct cursor kernel)
{
    put_index(context, (struct stored_inspection){ .kind = INSPECTION_KERNEL, .payload = kernel });
}

struct inspector *inspector_create(struct recorder *recorder, const struct record_options *options)
{
    const char *settings = options->inspection.settings;
    if (!settings)
        return NULL;
    struct inspector *inspector = xcalloc(1, sizeof(*inspector));
    *inspector = (struct inspector){
        .recorder = recorder,
        .options = options,
        .index.header.kind = CHUNK_INSPECTED,
        .records.header.kind = CHUNK_INSPECTION,
        .listings = { .sink = recorder->sink, .store = store_listing, .context = inspector },
    };
    put_index(inspector,
              (struct stored_inspection){ .kind = INSPECTION_SETTINGS,
                                          .payload = cursor_over(settings, strlen(settings) + 1) });
    write_chunk(inspector, &inspector->index);
    if (options->inspection.obstacle)
        sink_notice(recorder->sink, "%s", options->inspection.obstacle);
    return inspector;
}

void inspector_destroy(struct inspector *inspector)
{
    if (!inspector)
        return;
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++) {
        vector_deinit(&inspector->index.columns[i]);
        vector_deinit(&inspector->records.columns[i]);
    }
    listings_deinit(&inspector->listings);
    kernel_tally_deinit(&inspector->kernels);
    vector_deinit(&inspector->scratch);
    free(inspector);
}

void inspector_flush(struct inspector *inspector)
{
    if (!inspector)
        return;
    // Records must not take the room of the listings that explain them.
    if (inspector->options->max_size_bytes && inspector->records.header.slice_count)
        listings_wait(&inspector->listings);
    kernel_tally_flush(&inspector->kernels, store_kernel, inspector);
    write_chunk(inspector, &inspector->index);
    write_chunk(inspector, &inspector->records);
}

static bool take_code(struct inspected_process *state, uint32_t code, struct cursor piece)
{
    if (code == state->cubins.count + 1) {
        struct cubin *cubin = cubin_create();
        *vector_push(&state->cubins) = cubin;
    }
    if (!code || code != state->cubins.count)
        return false;
    cubin_append(*vector_last(&state->cubins), piece);
    return true;
}

static void take_function(struct inspector *inspector, struct process *process, uint32_t code,
                          struct cursor payload)
{
    struct inspected_process *state = process->inspected;
    struct cubin *cubin =
        code && code <= state->cubins.count ? state->cubins.items[code - 1] : NULL;
    autofree char *mangled = xstrndup((const char *)payload.at, cursor_left(&payload));
    autofree char *name = symbol_demangle(mangled);
    uint64_t key = map_key_of(mangled, strlen(mangled), cubin ? cubin->key : 0);
    put_varint(&inspector->scratch, key);
    put_text(&inspector->scratch, mangled);
    put_text(&inspector->scratch, name);
    put_scratch(inspector, INSPECTION_FUNCTION, process, ++state->function_count);
    if (cubin)
        listings_request(&inspector->listings, cubin, mangled, key);
}

static void put_frame(byte_buffer *out, const struct sample_frame *frame)
{
    put_varint(out, frame->name);
    put_varint(out, frame->file);
    put_varint(out, (uint64_t)frame->line * 2 + frame->is_inlined);
}

static void put_host_stack(struct process *process, const struct snapshot *snapshot,
                           byte_buffer *out)
{
    struct sample_origin origin = { .space = &process->space,
                                    .modules = &process->recorder->modules,
                                    .names = &process->recorder->names,
                                    .pid = process->pid };
    address_space_use_layout(origin.space, process->space.latest_layout);
    sample_stack stack = { 0 };
    sample_stack_of(&origin, snapshot, &stack);
    put_varint(out, stack.count);
    vector_for_each (frame, &stack)
        put_frame(out, frame);
    vector_deinit(&stack);
}

static bool take_launch(struct inspector *inspector, struct process *process, uint32_t id,
                        struct ring_event *event)
{
    struct sent_launch launch;
    struct cursor sent = get_part(&event->payload, sizeof(launch));
    struct snapshot snapshot = get_snapshot(&event->payload);
    if (event->payload.failed)
        return false;
    memcpy(&launch, sent.at, sizeof(launch));
    const uint64_t fields[] = { launch.function,      launch.number,   launch.grid[0],
                                launch.grid[1],       launch.grid[2],  launch.block[0],
                                launch.block[1],      launch.block[2], launch.device,
                                launch.is_from_graph, launch.tid,      event->ticks };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_varint(&inspector->scratch, fields[i]);
    // nvdisasm can work while the first stack's modules are read, which takes a while.
    if (!inspector->launch_count)
        listings_poll(&inspector->listings);
    put_host_stack(process, &snapshot, &inspector->scratch);
    put_scratch(inspector, INSPECTION_LAUNCH, process, id);
    inspector->launch_count++;
    return true;
}

static bool take_mode_record(struct inspector *inspector, const struct stored_inspection *record)
{
    if (record->kind < INSPECTION_FIRST_OF_MODES || record->kind >= INSPECTION_KIND_LIMIT)
        return false;
    inspection_chunk_put(&inspector->records, record);
    if (inspection_chunk_bytes(&inspector->records) >= sink_chunk_bytes(inspector->recorder->sink))
        inspector_flush(inspector);
    return true;
}

bool inspector_take(struct inspector *inspector, struct process *process, struct ring_event *event)
{
    if (!inspector)
        return false;
    if (!process->inspected)
        process->inspected = xcalloc(1, sizeof(*process->inspected));
    uint64_t value = wire_address(event->slot);
    if (wire_type(event->slot) == WIRE_SAVE) {
        if (value > process->inspected->save_serial)
            process->inspected->save_serial = value;
        inspector->is_save_new = true;
        return true;
    }
    struct stored_inspection record = { (uint8_t)value, process->id, (uint32_t)(value >> 8),
                                        event->payload };
    switch (record.kind) {
    case INSPECTION_KERNEL:
        return kernel_tally_add(&inspector->kernels, record.payload, record.id);
    case INSPECTION_CODE:
        return take_code(process->inspected, record.id, record.payload);
    case INSPECTION_FUNCTION:
        take_function(inspector, process, record.id, record.payload);
        return true;
    case INSPECTION_LAUNCH:
        return take_launch(inspector, process, record.id, event);
    default:
        return take_mode_record(inspector, &record);
    }
}

void inspector_take_callers(struct inspector *inspector, const struct process *process,
                            uint32_t launch, const struct call_stack *stack)
{
    if (!inspector || !inspector->options->traces_python || !call_stack_depth(stack))
        return;
    uint32_t no_file = names_id_of_text(&inspector->recorder->names, NAME_LABEL, "");
    size_t depth = MIN(call_stack_depth(stack), SAMPLE_MAX_DEPTH);
    put_varint(&inspector->scratch, depth);
    for (size_t i = stack->calls.count - depth; i < stack->calls.count; i++)
        put_frame(&inspector->scratch,
                  &(struct sample_frame){ .name = stack->calls.items[i].name, .file = no_file });
    put_scratch(inspector, INSPECTION_CALLERS, process, launch);
}

void inspector_hear_notice(struct inspector *inspector)
{
    if (inspector)
        inspector->has_heard_notice = true;
}

void inspector_end_process(struct inspector *inspector, struct process *process)
{
    if (!inspector || !process->inspected)
        return;
    vector_for_each (cubin, &process->inspected->cubins)
        cubin_release(*cubin);
    vector_deinit(&process->inspected->cubins);
    free(process->inspected);
    process->inspected = NULL;
}

static bool waits_for_save(const struct process *process)
{
    return process->ring && process->inspected && process->inspected->save_serial;
}

void inspector_poll(struct inspector *inspector)
{
    if (!inspector)
        return;
    struct recorder *recorder = inspector->recorder;
    bool is_busy = listings_poll(&inspector->listings);
    bool is_awaited = false;
    vector_for_each (process, &recorder->processes)
        is_awaited |= waits_for_save(*process);
    // What there is goes to the file at once, in case the user cannot wait for the listings.
    if (inspector->is_save_new || (is_awaited && !is_busy))
        recorder_flush(recorder, true);
    inspector->is_save_new = false;
    if (!is_awaited || is_busy)
        return;
    if (inspector->options->inspection.when_saved)
        inspector->options->inspection.when_saved(inspector->options->inspection.context);
    vector_for_each (process, &recorder->processes) {
        if (waits_for_save(*process)) {
            (*process)->ring->shared->saved_serial = (*process)->inspected->save_serial;
            (*process)->inspected->save_serial = 0;
        }
    }
}

bool inspector_is_busy(const struct inspector *inspector)
{
    return inspector && inspector->listings.queue.count;
}

void inspector_abandon_listings(struct inspector *inspector)
{
    if (inspector)
        listings_abandon(&inspector->listings);
}

void inspector_finish(struct inspector *inspector)
{
    if (!inspector)
        return;
    listings_wait(&inspector->listings);
    bool is_explained = inspector->options->inspection.obstacle || inspector->has_heard_notice;
    if (inspector->kernels.kernels.count || !is_explained)
        kernel_tally_say_if_none(&inspector->kernels, inspector->recorder->sink);
}

uint64_t inspector_launch_count(const struct inspector *inspector)
{
    return inspector ? inspector->launch_count : 0;
}
