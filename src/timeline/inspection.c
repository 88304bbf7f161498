#include "timeline/inspection.h"

#include "base/progress.h"
#include "timeline/listing.h"
#include "trail/inspection_chunk.h"

#include <sys/param.h>

struct reader {
    struct inspection shown; // first, so that each is the other's address
    struct catalog texts;
    struct source_lines lines;
    struct inspected_run *runs;
    VECTOR(struct inspected_function *) functions;
    VECTOR(struct inspected_launch) launches;
    VECTOR(struct seen_kernel) kernels;
    struct map functions_by_key, functions_by_id; // pointers
    struct map launches_by_id, kernels_by_name;   // positions plus 1
    struct map stacks;                            // by content
    uint64_t damaged_in_index;
    uint64_t chunk_offset, loss_offset; // in the file being read: of the chunk, and the last loss
};

static uint64_t key_of_id(uint32_t process, uint32_t id)
{
    return ((uint64_t)process + 1) << 32 | id;
}

const struct inspected_function *inspection_function(const struct inspection *inspection,
                                                     uint32_t process, uint64_t id)
{
    const struct reader *reader = (const struct reader *)inspection;
    const struct map_entry *known =
        id <= UINT32_MAX ? map_find(&reader->functions_by_id, key_of_id(process, (uint32_t)id))
                         : NULL;
    return known ? known->pointer : NULL;
}

static struct seen_kernel *kernel_named(struct reader *reader, const char *mangled,
                                        const char *name)
{
    mangled = catalog_keep_text(&reader->texts, mangled);
    struct map_entry *entry = map_insert(&reader->kernels_by_name, (uintptr_t)mangled);
    if (!entry->value) {
        name = catalog_keep_text(&reader->texts, name);
        *vector_push(&reader->kernels) =
            (struct seen_kernel){ .name = name, .mangled_name = mangled };
        entry->value = reader->kernels.count;
    }
    return &reader->kernels.items[entry->value - 1];
}

static void take_kernel(struct reader *reader, struct cursor *payload)
{
    const char *mangled = get_text(payload), *name = get_text(payload);
    uint64_t count = get_varint(payload);
    if (!payload->failed)
        kernel_named(reader, mangled, name)->launch_count += count;
}

static struct inspected_run *run_of(const struct reader *reader, const struct source *source)
{
    return &reader->runs[source->summary - reader->shown.catalog->sources];
}

static void take_settings(struct reader *reader, struct inspected_run *run, struct cursor *payload)
{
    run->settings = catalog_keep_text(&reader->texts, get_text(payload));
    run->modes = settings_number(run->settings, "modes", 0) & ((1 << INSPECT_MODE_COUNT) - 1);
    reader->shown.modes |= run->modes;
}

const char *inspection_settings(const struct inspection *inspection, enum inspect_mode mode)
{
    for (size_t i = 0; i < inspection->catalog->source_count; i++)
        if (inspection->runs[i].modes & mode)
            return inspection->runs[i].settings;
    return "";
}

static void take_function(struct reader *reader, uint64_t id_key, struct cursor *payload)
{
    uint64_t key = get_varint(payload) | 1;
    const char *mangled = get_text(payload), *name = get_text(payload);
    if (payload->failed)
        return;
    struct map_entry *entry = map_insert(&reader->functions_by_key, key);
    if (!entry->pointer) {
        struct inspected_function *function = entry->pointer = xcalloc(1, sizeof(*function));
        *function = (struct inspected_function){
            .index = (uint32_t)reader->functions.count,
            .name = catalog_keep_text(&reader->texts, name),
            .mangled_name = catalog_keep_text(&reader->texts, mangled),
        };
        *vector_push(&reader->functions) = function;
    }
    map_insert(&reader->functions_by_id, id_key)->pointer = entry->pointer;
}

static void take_listing(struct reader *reader, struct cursor *payload)
{
    const struct map_entry *known = map_find(&reader->functions_by_key, get_varint(payload) | 1);
    struct inspected_function *function = known ? known->pointer : NULL;
    if (!function)
        cursor_fail(payload);
    else if (!function->instructions)
        listing_read(payload, &reader->lines, function);
}

// What lies within the program's own call to launch says nothing about the program.
static bool is_beneath_launch(const struct name *function)
{
    static const char *const modules[] = { "libcuda.so", "libcupti", "libsanitizer",
                                           "libticktrail-patch", "libticktrail-counters" };
    static const char *const names[] = { "libcudart_static_", "__cudart" };
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (!strncmp(basename(function->module), modules[i], strlen(modules[i])))
            return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strncmp(function->text, names[i], strlen(names[i])))
            return true;
    return false;
}

struct kept_stack {
    size_t depth;
    struct sample_frame frames[];
};

static const struct kept_stack *take_stack(struct reader *reader, struct source *source,
                                           struct cursor *payload)
{
    struct map_entry *entry =
        map_insert(&reader->stacks, map_key_of(payload->at, cursor_left(payload), source->number));
    if (entry->pointer)
        return entry->pointer;
    size_t count = get_below(payload, MIN(SAMPLE_MAX_DEPTH, cursor_left(payload)) + 1);
    struct kept_stack *stack = entry->pointer =
        xcalloc(1, sizeof(*stack) + count * sizeof(*stack->frames));
    while (stack->depth < count) {
        struct sample_frame frame = { .name = source_name(source, get_varint(payload),
                                                          1U << NAME_FUNCTION) };
        frame.file = source_name(source, get_varint(payload), 1U << NAME_LABEL);
        uint64_t line = get_varint(payload);
        frame.line = (uint32_t)(line / 2);
        frame.is_inlined = line % 2;
        if (payload->failed || is_beneath_launch(&reader->shown.catalog->names[frame.name]))
            break;
        stack->frames[stack->depth++] = frame;
    }
    return stack;
}

static void take_launch(struct reader *reader, struct source *source, uint32_t process, uint32_t id,
                        struct cursor *payload)
{
    struct inspected_launch launch = { .index = (uint32_t)reader->launches.count,
                                       .run = run_of(reader, source),
                                       .chunk_offset = reader->chunk_offset,
                                       .process = process };
    launch.kernel = inspection_function(&reader->shown, process, get_varint(payload));
    launch.number = get_varint(payload);
    for (int i = 0; i < 3; i++)
        launch.grid[i] = get_u32(payload);
    for (int i = 0; i < 3; i++)
        launch.block[i] = get_u32(payload);
    launch.device = get_u32(payload);
    launch.is_from_graph = get_varint(payload);
    launch.tid = get_u32(payload);
    launch.time_ns = clock_map_convert(&source->clock, get_varint(payload));
    const struct kept_stack *stack = take_stack(reader, source, payload);
    if (!launch.kernel || payload->failed) {
        cursor_fail(payload);
        return;
    }
    launch.frames = stack->frames;
    launch.depth = stack->depth;
    reader->functions.items[launch.kernel->index]->launch_count++;
    kernel_named(reader, launch.kernel->mangled_name, launch.kernel->name)->inspected_count++;
    *vector_push(&reader->launches) = launch;
    reader->shown.has_several_processes |= process != reader->launches.items[0].process;
    map_insert(&reader->launches_by_id, key_of_id(process, id))->value = reader->launches.count;
}

static void take_callers(struct reader *reader, struct source *source, uint64_t id_key,
                         struct cursor *payload)
{
    const struct map_entry *known = map_find(&reader->launches_by_id, id_key);
    const struct kept_stack *stack = take_stack(reader, source, payload);
    if (!known || payload->failed) {
        cursor_fail(payload);
        return;
    }
    reader->launches.items[known->value - 1].frames = stack->frames;
    reader->launches.items[known->value - 1].depth = stack->depth;
}

struct walk {
    enum chunk_kind kind;
    // `record` has the catalog's process, or TIMELINE_NONE.
    void (*take)(struct reader *reader, struct source *source, struct stored_inspection *record,
                 const struct walk *walk);
    void (*visit)(void *context, struct inspection_record *record);
    void *context;
};

static void note_loss(struct reader *reader, struct source *source, const struct chunk *chunk)
{
    source_note_damage(source, chunk);
    reader->loss_offset = chunk->offset;
}

// Returns how many of its records were damaged.
static uint64_t walk_chunk(struct reader *reader, struct source *source, const struct chunk *chunk,
                           const struct walk *walk)
{
    struct cursor columns[CHUNK_MAX_COLUMNS];
    reader->chunk_offset = chunk->offset;
    if (!trail_reader_unpack(source->reader, chunk, columns)) {
        note_loss(reader, source, chunk);
        return 0;
    }
    uint64_t damaged = 0;
    for (struct stored_inspection record; inspection_chunk_get(columns, &record);) {
        const struct map_entry *known =
            map_find(&source->process_ids, (uint64_t)record.process + 1);
        record.process = known ? (uint32_t)known->value - 1 : TIMELINE_NONE;
        walk->take(reader, source, &record, walk);
        damaged += record.payload.failed;
    }
    if (columns[0].failed || columns[1].failed || cursor_left(&columns[1]))
        note_loss(reader, source, chunk);
    return damaged;
}

static uint64_t walk_sources(struct reader *reader, const struct walk *walk)
{
    const struct timeline_catalog *catalog = reader->shown.catalog;
    uint64_t damaged = 0;
    for (size_t i = 0; i < catalog->source_count; i++) {
        struct source *source = catalog->sources[i].inner;
        if (!source->summary->has_inspection)
            continue;
        reader->loss_offset = 0;
        for (struct chunk chunk = { 0 }; trail_reader_next(source->reader, &chunk);) {
            if (chunk.skipped)
                reader->loss_offset = chunk.offset;
            if (walk->kind == CHUNK_INSPECTED && chunk.header.kind == CHUNK_INSPECTION)
                reader->shown.record_count += chunk.header.slice_count;
            if (chunk.header.kind != walk->kind)
                continue;
            progress_show("reading", chunk.offset, catalog->sources[i].size_bytes);
            damaged += walk_chunk(reader, source, &chunk, walk);
        }
        trail_reader_rest(source->reader);
    }
    progress_clear();
    return damaged;
}

static void take_index_record(struct reader *reader, struct source *source,
                              struct stored_inspection *record, const struct walk *walk)
{
    (void)walk;
    bool needs_process = record->kind == INSPECTION_FUNCTION || record->kind == INSPECTION_LAUNCH ||
                         record->kind == INSPECTION_CALLERS;
    if (needs_process && record->process == TIMELINE_NONE)
        cursor_fail(&record->payload);
    else if (record->kind == INSPECTION_SETTINGS)
        take_settings(reader, run_of(reader, source), &record->payload);
    else if (record->kind == INSPECTION_KERNEL)
        take_kernel(reader, &record->payload);
    else if (record->kind == INSPECTION_FUNCTION)
        take_function(reader, key_of_id(record->process, record->id), &record->payload);
    else if (record->kind == INSPECTION_LISTING)
        take_listing(reader, &record->payload);
    else if (record->kind == INSPECTION_LAUNCH)
        take_launch(reader, source, record->process, record->id, &record->payload);
    else if (record->kind == INSPECTION_CALLERS)
        take_callers(reader, source, key_of_id(record->process, record->id), &record->payload);
}

struct inspection *inspection_open(struct timeline *timeline)
{
    struct reader *reader = xcalloc(1, sizeof(*reader));
    struct inspection *shown = &reader->shown;
    shown->catalog = timeline_catalog(timeline);
    shown->runs = reader->runs = xcalloc(shown->catalog->source_count + 1, sizeof(*reader->runs));
    for (size_t i = 0; i < shown->catalog->source_count; i++)
        reader->runs[i].settings = "";
    source_lines_init(&reader->lines, &reader->texts);
    shown->damaged_records = reader->damaged_in_index =
        walk_sources(reader, &(struct walk){ .kind = CHUNK_INSPECTED, .take = take_index_record });
    shown->functions = (const struct inspected_function *const *)reader->functions.items;
    shown->function_count = reader->functions.count;
    shown->launches = reader->launches.items;
    shown->launch_count = reader->launches.count;
    shown->lines = reader->lines.lines.items;
    shown->line_count = reader->lines.lines.count;
    shown->kernels = reader->kernels.items;
    shown->kernel_count = reader->kernels.count;
    return shown;
}

void inspection_close(struct inspection *inspection)
{
    struct reader *reader = (struct reader *)inspection;
    if (!reader)
        return;
    vector_for_each (function, &reader->functions) {
        free((void *)(*function)->instructions);
        free(*function);
    }
    map_for_each (entry, &reader->stacks)
        free(entry->pointer);
    vector_deinit(&reader->functions);
    vector_deinit(&reader->launches);
    vector_deinit(&reader->kernels);
    map_deinit(&reader->functions_by_key);
    map_deinit(&reader->functions_by_id);
    map_deinit(&reader->launches_by_id);
    map_deinit(&reader->kernels_by_name);
    map_deinit(&reader->stacks);
    source_lines_deinit(&reader->lines);
    catalog_deinit(&reader->texts);
    free(reader->runs);
    free(reader);
}

static void take_mode_record(struct reader *reader, struct source *source,
                             struct stored_inspection *stored, const struct walk *walk)
{
    (void)source;
    const struct map_entry *launch =
        map_find(&reader->launches_by_id, key_of_id(stored->process, stored->id));
    if (stored->process == TIMELINE_NONE || (stored->id && !launch)) {
        cursor_fail(&stored->payload);
        return;
    }
    struct inspection_record record = {
        .kind = stored->kind,
        .launch = launch ? &reader->launches.items[launch->value - 1] : NULL,
        .process = stored->process,
        .payload = stored->payload,
    };
    record.follows_loss = record.launch && record.launch->chunk_offset < reader->loss_offset;
    walk->visit(walk->context, &record);
    stored->payload.failed = record.payload.failed;
}

void inspection_read(struct inspection *inspection,
                     void (*visit)(void *context, struct inspection_record *record), void *context)
{
    struct reader *reader = (struct reader *)inspection;
    uint64_t damaged =
        walk_sources(reader, &(struct walk){ CHUNK_INSPECTION, take_mode_record, visit, context });
    inspection->damaged_records =
        MAX(inspection->damaged_records, reader->damaged_in_index + damaged);
}
