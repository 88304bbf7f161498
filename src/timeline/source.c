#include "timeline/source.h"

#include "timeline/source_ranks.h"
#include "trail/args.h"
#include "trail/catalog.h"

enum {
    CLOCK_STEP_NS = 200 * 1000 * 1000,
    // A name's id that is further ahead than damage can explain is refused before it costs memory.
    MAX_ID_JUMP = 1 << 18,
    FILES_HELD_OPEN = 16, // a job has more trails than a process may have descriptors
};

struct loader {
    struct source *source;
    struct catalog *catalog;
    uint64_t entry_count, notice_count;
    uint64_t start_ticks, keep_from_ticks, flushed_ticks;
    VECTOR(uint32_t) heard; // threads with a chunk since the last hole in the file
    struct source_ranks ranks;
};

const char *catalog_keep_text(struct catalog *catalog, const char *text)
{
    struct map_entry *entry = map_insert(&catalog->texts, map_key_of(text, strlen(text), 0));
    if (!entry->pointer)
        entry->pointer = xstrdup(text);
    return entry->pointer;
}

static uint32_t add_name(struct catalog *catalog, struct name name)
{
    name.text = catalog_keep_text(catalog, name.text);
    name.module = catalog_keep_text(catalog, name.module);
    name.build_id = catalog_keep_text(catalog, name.build_id);
    name.file = catalog_keep_text(catalog, name.file);
    const uint64_t identity[] = { name.kind,
                                  (uintptr_t)name.text,
                                  (uintptr_t)name.module,
                                  (uintptr_t)name.build_id,
                                  (uintptr_t)name.file,
                                  name.line };
    struct map_entry *entry =
        map_insert(&catalog->name_indexes, map_key_of(identity, sizeof(identity), 0));
    if (!entry->value) {
        *vector_push(&catalog->names) = name;
        entry->value = catalog->names.count;
    }
    return (uint32_t)entry->value - 1;
}

void catalog_deinit(struct catalog *catalog)
{
    vector_deinit(&catalog->names);
    vector_deinit(&catalog->processes);
    vector_deinit(&catalog->threads);
    vector_deinit(&catalog->devices);
    vector_deinit(&catalog->notices);
    vector_deinit(&catalog->timings);
    map_for_each (entry, &catalog->texts)
        free(entry->pointer);
    map_deinit(&catalog->texts);
    map_deinit(&catalog->name_indexes);
    map_deinit(&catalog->notice_texts);
    map_deinit(&catalog->given_names);
}

static uint64_t given_name_key(uint32_t device_index, uint32_t stream)
{
    return ((uint64_t)device_index + 1) << 32 | stream;
}

const char *timeline_stream_name(const struct timeline_catalog *catalog, uint32_t device,
                                 uint32_t stream)
{
    const struct map_entry *given = map_find(&catalog->given_names, given_name_key(device, stream));
    return given ? given->pointer : NULL;
}

struct source_thread *source_thread(const struct source *source, uint32_t id)
{
    const struct map_entry *known = map_find(&source->thread_ids, (uint64_t)id + 1);
    return known ? &source->threads.items[known->value - 1] : NULL;
}

struct source_device *source_device(const struct source *source, uint32_t id)
{
    const struct map_entry *known = map_find(&source->device_ids, (uint64_t)id + 1);
    return known ? &source->devices.items[known->value - 1] : NULL;
}

// These three make a stand-in for an id whose entry comes later, or was lost.
static uint32_t process_index(struct loader *loader, uint32_t id)
{
    struct map_entry *known = map_insert(&loader->source->process_ids, (uint64_t)id + 1);
    if (!known->value) {
        *vector_push(&loader->catalog->processes) =
            (struct timeline_process){ .name = "(lost)", .command = "" };
        known->value = loader->catalog->processes.count;
    }
    return (uint32_t)known->value - 1;
}

static struct source_thread *thread_of(struct loader *loader, uint32_t id, uint32_t process)
{
    struct source *source = loader->source;
    if (!source_thread(source, id)) {
        struct timeline_thread stand_in = { process_index(loader, process), 0, "(lost)" };
        *vector_push(&source->threads) =
            (struct source_thread){ .index = (uint32_t)loader->catalog->threads.count };
        *vector_push(&loader->catalog->threads) = stand_in;
        map_insert(&source->thread_ids, (uint64_t)id + 1)->value = source->threads.count;
    }
    return source_thread(source, id);
}

static struct source_device *device_of(struct loader *loader, uint32_t id, uint32_t process)
{
    struct source *source = loader->source;
    if (!source_device(source, id)) {
        struct timeline_device stand_in = { process_index(loader, process), id, "(lost)", "" };
        *vector_push(&source->devices) =
            (struct source_device){ .index = (uint32_t)loader->catalog->devices.count };
        *vector_push(&loader->catalog->devices) = stand_in;
        map_insert(&source->device_ids, (uint64_t)id + 1)->value = source->devices.count;
    }
    return source_device(source, id);
}

static void take_run(struct loader *loader, const struct entry *entry)
{
    struct timeline_source *summary = loader->source->summary;
    summary->command = catalog_keep_text(loader->catalog, entry->run.command);
    summary->host = catalog_keep_text(loader->catalog, entry->run.host);
    summary->start_unix_ns = (int64_t)(entry->run.start_unix_ns & INT64_MAX);
    summary->uses_tsc = entry->run.uses_tsc;
    summary->event_cost_ps = entry->run.event_cost_ps;
    loader->start_ticks = entry->run.start_ticks;
    loader->keep_from_ticks = entry->run.keep_from_ticks;
    clock_map_add(&loader->source->clock,
                  (struct clock_pair){ entry->run.start_ticks, entry->run.start_ns },
                  CLOCK_STEP_NS);
}

// A function's name is written again once its debug data has come, and keeps its timing.
static void take_name(struct source *source, struct catalog *catalog, const struct entry *entry)
{
    vector_extend_to(&source->names, (size_t)entry->id + 1);
    struct source_name *name = &source->names.items[entry->id];
    if (entry->name.kind >= NAME_KIND_COUNT || (name->kind_bit & ~(1U << entry->name.kind)))
        return;
    uint32_t index = add_name(catalog, entry->name);
    if (name->kind_bit && name->index < catalog->timings.count) {
        vector_extend_to(&catalog->timings, (size_t)index + 1);
        if (catalog->timings.items[name->index] > catalog->timings.items[index])
            catalog->timings.items[index] = catalog->timings.items[name->index];
    }
    *name = (struct source_name){ index, 1U << entry->name.kind };
}

static void take_entry(struct loader *loader, const struct entry *entry)
{
    struct source *source = loader->source;
    struct catalog *catalog = loader->catalog;
    uint32_t index;
    switch (entry->type) {
    case ENTRY_RUN:
        take_run(loader, entry);
        break;
    case ENTRY_NAME:
        take_name(source, catalog, entry);
        break;
    case ENTRY_PROCESS:
        // Its times stay in ticks until the clock is known.
        index = process_index(loader, entry->id);
        catalog->processes.items[index] =
            (struct timeline_process){ .pid = entry->process.pid,
                                       .parent_pid = entry->process.parent_pid,
                                       .name = catalog_keep_text(catalog, entry->process.name),
                                       .command =
                                           catalog_keep_text(catalog, entry->process.command),
                                       .start_ns = entry->process.start_ticks,
                                       .end_ns = entry->process.end_ticks,
                                       .untraced = entry->process.untraced };
        break;
    case ENTRY_THREAD:
        index = thread_of(loader, entry->id, entry->thread.process)->index;
        source_thread(source, entry->id)->start_ticks = entry->thread.start_ticks;
        catalog->threads.items[index] =
            (struct timeline_thread){ process_index(loader, entry->thread.process),
                                      entry->thread.tid,
                                      catalog_keep_text(catalog, entry->thread.name) };
        break;
    case ENTRY_DEVICE:
        index = device_of(loader, entry->id, entry->device.process)->index;
        catalog->devices.items[index] =
            (struct timeline_device){ process_index(loader, entry->device.process),
                                      entry->device.number,
                                      catalog_keep_text(catalog, entry->device.name),
                                      catalog_keep_text(catalog, entry->device.time_source) };
        break;
    case ENTRY_DEVICE_CLOCK:
        clock_map_add(
            &device_of(loader, entry->id, 0)->clock,
            (struct clock_pair){ entry->device_clock.device_ticks, entry->device_clock.host_ticks },
            0);
        break;
    case ENTRY_GIVEN_NAME:
        index = device_of(loader, entry->id, 0)->index;
        map_insert(&catalog->given_names, given_name_key(index, entry->given_name.stream))
            ->pointer = (void *)catalog_keep_text(catalog, entry->given_name.text);
        break;
    case ENTRY_NOTICE:
        if (entry->id >= loader->notice_count) {
            loader->notice_count = entry->id + 1;
            const char *notice = catalog_keep_text(catalog, entry->notice);
            if (!map_insert(&catalog->notice_texts, (uintptr_t)notice)->value++)
                *vector_push(&catalog->notices) = notice;
        }
        break;
    case ENTRY_TIMING:
        index = source_name(source, entry->id, 1U << NAME_FUNCTION);
        vector_extend_to(&catalog->timings, (size_t)index + 1);
        if (entry->timing < TIMING_KIND_COUNT && entry->timing > catalog->timings.items[index])
            catalog->timings.items[index] = (uint8_t)entry->timing;
        break;
    case ENTRY_LOSS:
        if (entry->id < LOSS_CAUSE_COUNT)
            source->lost[entry->id] = entry->lost;
        break;
    case ENTRY_END:
        source->summary->ending =
            entry->end.ending < ENDING_COUNT ? entry->end.ending : ENDING_NONE;
        source->summary->wait_status =
            entry->end.has_status ? (uint16_t)entry->end.wait_status : -1;
        break;
    case ENTRY_JOB:
    case ENTRY_WORKER:
        source_ranks_take(&loader->ranks, entry);
        break;
    case ENTRY_TYPE_COUNT:
        break;
    }
}

static bool take_catalog(struct loader *loader, const struct chunk *chunk)
{
    struct cursor columns[CHUNK_MAX_COLUMNS];
    if (!trail_reader_unpack(loader->source->reader, chunk, columns))
        return false;
    for (struct entry entry; get_entry(&columns[0], &entry); loader->entry_count++) {
        if (entry.type == ENTRY_NAME && entry.id >= loader->entry_count + MAX_ID_JUMP)
            return false;
        take_entry(loader, &entry);
    }
    return !columns[0].failed;
}

static void take_thread_header(struct loader *loader, const struct chunk_header *header)
{
    struct source_thread *thread = thread_of(loader, header->thread, 0);
    thread->last_ticks = header->end_ticks;
    thread->last_sequence = header->sequence;
    if (thread->quiet_until_ticks != UINT64_MAX)
        *vector_push(&loader->heard) = header->thread;
    thread->quiet_until_ticks = UINT64_MAX;
    thread->has_ended = header->flags & CHUNK_ENDS_THREAD;
}

// Any thread's next chunk may be in a hole, or past the end.
static void note_hole(struct loader *loader)
{
    vector_for_each (id, &loader->heard)
        source_thread(loader->source, *id)->quiet_until_ticks = loader->flushed_ticks;
    loader->heard.count = 0;
}

static void convert_times(struct loader *loader, uint64_t end_ticks)
{
    struct source *source = loader->source;
    struct timeline_source *summary = source->summary;
    clock_map_finish(&source->clock, CLOCK_STEP_NS);
    uint64_t run_start_ns = clock_map_convert(&source->clock, loader->start_ticks);
    uint64_t from_ticks = loader->keep_from_ticks > loader->start_ticks ? loader->keep_from_ticks
                                                                        : loader->start_ticks;
    summary->start_ns = clock_map_convert(&source->clock, from_ticks);
    summary->skipped_ns = summary->start_ns - run_start_ns;
    summary->start_unix_ns = (int64_t)((summary->start_unix_ns + summary->skipped_ns) & INT64_MAX);
    summary->whole_until_ns = clock_map_convert(
        &source->clock, loader->flushed_ticks > from_ticks ? loader->flushed_ticks : from_ticks);
    summary->end_ns =
        clock_map_convert(&source->clock, end_ticks > from_ticks ? end_ticks : from_ticks);

    map_for_each (known, &source->process_ids) {
        struct timeline_process *process = &loader->catalog->processes.items[known->value - 1];
        uint64_t start_ns = clock_map_convert(&source->clock, process->start_ns);
        uint64_t end_ns =
            process->end_ns ? clock_map_convert(&source->clock, process->end_ns) : summary->end_ns;
        process->start_ns = start_ns > summary->start_ns ? start_ns : summary->start_ns;
        process->end_ns = end_ns > process->start_ns ? end_ns : process->start_ns;
    }
}

static void name_devices(const struct source *source, struct catalog *catalog)
{
    vector_for_each (known, &source->devices) {
        const struct map_entry *given =
            map_find(&catalog->given_names, given_name_key(known->index, ENTRY_WHOLE_DEVICE));
        struct timeline_device *device = &catalog->devices.items[known->index];
        if (!given)
            continue;
        autofree char *both = xasprintf("%s (%s)", (const char *)given->pointer, device->name);
        device->name = *device->name ? catalog_keep_text(catalog, both) : given->pointer;
    }
}

static void scan(struct loader *loader)
{
    struct source *source = loader->source;
    uint64_t end_ticks = 0;
    struct chunk chunk = { 0 };
    while (trail_reader_next(source->reader, &chunk)) {
        const struct chunk_header *header = &chunk.header;
        source->summary->damaged_chunks += chunk.skipped;
        if (chunk.skipped)
            note_hole(loader);
        if (header->kind == CHUNK_THREAD)
            take_thread_header(loader, header);
        if (header->kind == CHUNK_CATALOG && !take_catalog(loader, &chunk))
            source_note_damage(source, &chunk);
        if (header->kind == CHUNK_CATALOG && header->end_ticks > loader->flushed_ticks)
            loader->flushed_ticks = header->end_ticks;
        source->summary->has_inspection |= header->kind == CHUNK_INSPECTED;
        if (header->kind == CHUNK_PENDING)
            source->pending_offset = chunk.offset;
        else if (header->kind == CHUNK_WORK)
            source->pending_offset = 0;
        if (header->kind < CHUNK_KIND_COUNT && header->end_ticks > end_ticks)
            end_ticks = header->end_ticks;
        if (!loader->start_ticks) // the run's entry is lost
            loader->start_ticks = header->clock_ticks;
        clock_map_add(&source->clock, (struct clock_pair){ header->clock_ticks, header->clock_ns },
                      CLOCK_STEP_NS);
    }
    source->last_chunk = chunk;
    if (!(chunk.header.flags & CHUNK_LAST))
        source->summary->ending = ENDING_NONE;
    note_hole(loader);
    vector_deinit(&loader->heard);
    convert_times(loader, end_ticks);
}

struct error *source_open(struct source *source, const char *path, struct catalog *catalog)
{
    struct error *error = trail_reader_open(path, &source->reader);
    if (error)
        return error;
    *source->summary =
        (struct timeline_source){ .path = catalog_keep_text(catalog, path),
                                  .command = "",
                                  .host = "",
                                  .size_bytes = trail_reader_size(source->reader),
                                  .format_version = trail_reader_version(source->reader),
                                  .wait_status = -1,
                                  .inner = source,
                                  .first_process = (uint32_t)catalog->processes.count,
                                  .first_thread = (uint32_t)catalog->threads.count,
                                  .first_device = (uint32_t)catalog->devices.count };
    struct timeline_source *summary = source->summary;
    if (source->number >= FILES_HELD_OPEN)
        trail_reader_spare_descriptor(source->reader, summary->path);
    for (enum name_kind kind = 0; kind < NAME_KIND_COUNT; kind++)
        source->lost_names[kind] =
            add_name(catalog, (struct name){ kind, "(lost name)", "", "", "", 0 });
    struct loader loader = { source, catalog, .ranks = { .source = source, .catalog = catalog } };
    scan(&loader);
    summary->process_count = (uint32_t)catalog->processes.count - summary->first_process;
    summary->thread_count = (uint32_t)catalog->threads.count - summary->first_thread;
    summary->device_count = (uint32_t)catalog->devices.count - summary->first_device;
    source_ranks_finish(&loader.ranks);
    name_devices(source, catalog);
    trail_reader_rest(source->reader);
    return NULL;
}

void source_close(struct source *source)
{
    trail_reader_close(source->reader);
    clock_map_deinit(&source->clock);
    vector_for_each (device, &source->devices)
        clock_map_deinit(&device->clock);
    vector_deinit(&source->names);
    map_deinit(&source->process_ids);
    map_deinit(&source->thread_ids);
    map_deinit(&source->device_ids);
    vector_deinit(&source->threads);
    vector_deinit(&source->devices);
    map_deinit(&source->damaged_offsets);
}

void source_note_damage(struct source *source, const struct chunk *chunk)
{
    if (!map_insert(&source->damaged_offsets, chunk->offset)->value++)
        source->summary->damaged_chunks++;
}

struct args source_get_args(const struct source *source, struct cursor *cursor,
                            struct arg storage[static MAX_ARGS])
{
    struct args args = get_args(cursor, storage);
    for (size_t i = 0; i < args.count; i++) {
        storage[i].name = source_name(source, storage[i].name, 1U << NAME_LABEL);
        if (storage[i].type == ARG_LABEL)
            storage[i].as_label =
                source_name(source, storage[i].as_label, 1U << NAME_LABEL | 1U << NAME_RANGE);
    }
    return args;
}
