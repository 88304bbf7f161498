#include "timeline/timeline.h"

#include "base/progress.h"
#include "timeline/boot_clocks.h"
#include "timeline/count_replay.h"
#include "timeline/job_files.h"
#include "timeline/message_replay.h"
#include "timeline/replay.h"
#include "timeline/sample_replay.h"
#include "timeline/sensor_replay.h"
#include "timeline/unplaced_names.h"
#include "timeline/work_replay.h"

struct timeline {
    struct catalog catalog;
    struct timeline_catalog shown;
    struct timeline_source *summaries;
    VECTOR(struct source) sources;
    VECTOR(const char *) unreadable;
    struct job_clock clock;
};

static struct open_sources sources_of(struct timeline *timeline)
{
    return (struct open_sources){ timeline->sources.items, timeline->sources.count,
                                  &timeline->catalog, &timeline->shown };
}

static void show_catalog(struct timeline *timeline)
{
    unplaced_names_join(&timeline->catalog, timeline->sources.items, timeline->sources.count);
    const struct catalog *catalog = &timeline->catalog;
    struct timeline_catalog *shown = &timeline->shown;
    *shown = (struct timeline_catalog){
        .sources = timeline->summaries,
        .source_count = timeline->sources.count,
        .given_names = catalog->given_names,
        .names = catalog->names.items,
        .name_count = catalog->names.count,
        .processes = catalog->processes.items,
        .process_count = catalog->processes.count,
        .threads = catalog->threads.items,
        .thread_count = catalog->threads.count,
        .devices = catalog->devices.items,
        .device_count = catalog->devices.count,
        .timings = catalog->timings.items,
        .timing_count = catalog->timings.count,
        .notices = catalog->notices.items,
        .notice_count = catalog->notices.count,
        .job_size = catalog->job_size,
        .unreadable = timeline->unreadable.items,
        .unreadable_count = timeline->unreadable.count,
        .clock = &timeline->clock,
    };
    vector_for_each (process, &catalog->processes)
        if (process->has_rank)
            rank_set_add(&shown->ranks, process->rank);
    vector_for_each (source, &timeline->sources)
        for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
            shown->lost[cause] += source->lost[cause];
    boot_clocks_init(&timeline->clock, sources_of(timeline));
}

static struct timeline *timeline_create(size_t max_sources)
{
    struct timeline *timeline = xcalloc(1, sizeof(*timeline));
    timeline->summaries = xcalloc(max_sources, sizeof(*timeline->summaries));
    vector_reserve(&timeline->sources, max_sources); // they must not move
    return timeline;
}

static struct error *add_source(struct timeline *timeline, const char *path)
{
    size_t number = timeline->sources.count;
    struct source *source = vector_push(&timeline->sources);
    *source =
        (struct source){ .summary = &timeline->summaries[number], .number = (uint32_t)number };
    struct error *error = source_open(source, path, &timeline->catalog);
    if (error)
        timeline->sources.count--;
    return error;
}

struct error *timeline_open(const char *const *paths, size_t path_count, struct timeline **ret)
{
    struct timeline *timeline = timeline_create(path_count);
    for (size_t i = 0; i < path_count; i++) {
        struct error *error = add_source(timeline, paths[i]);
        if (error) {
            timeline_close(timeline);
            return error;
        }
    }
    show_catalog(timeline);
    *ret = timeline;
    return NULL;
}

// Ranks that were launched and chosen, both then and now.
static void find_missing_ranks(struct timeline *timeline, const struct rank_set *wanted)
{
    const struct source *first = &timeline->sources.items[0];
    cleanup(rank_set_deinit) struct rank_set present = { 0 };
    cleanup(rank_set_deinit) struct rank_set recorded = { 0 };
    vector_for_each (source, &timeline->sources) {
        // Which trail would hold a wanted worker is then unknown.
        if (wanted && source->summary->has_workers)
            return;
        if (source->summary->launcher)
            rank_set_add(&present, source->summary->rank);
        if (source->summary->launcher && !first->summary->launcher)
            first = source;
    }
    if (first->summary->launcher && *first->chosen_ranks)
        error_destroy(rank_set_parse("", first->chosen_ranks, &recorded));
    for (uint32_t rank = 0; rank < first->summary->launched_count; rank++)
        if (!rank_set_has(&present, rank) && (!wanted || rank_set_has(wanted, rank)) &&
            (!recorded.runs.count || rank_set_has(&recorded, rank)))
            rank_set_add(&timeline->shown.missing_ranks, rank);
}

static struct error *add_sources(struct timeline *timeline, const struct job_files *files)
{
    vector_for_each (file, &files->files) {
        struct error *error = add_source(timeline, file->path);
        if (error && !file->is_from_folder)
            return error;
        if (error) {
            const char *why = catalog_keep_text(&timeline->catalog, error->message);
            *vector_push(&timeline->unreadable) = why;
            error_destroy(error);
        }
    }
    if (!timeline->sources.count && timeline->unreadable.items)
        return error_create("%s", timeline->unreadable.items[0]);
    return NULL;
}

struct error *timeline_open_job(const char *const *paths, size_t path_count,
                                const struct rank_set *ranks, struct timeline **ret)
{
    cleanup(job_files_deinit) struct job_files files;
    struct error *error = job_files_list(paths, path_count, ranks, &files);
    if (error)
        return error;
    struct timeline *timeline = timeline_create(files.files.count);
    if ((error = add_sources(timeline, &files))) {
        timeline_close(timeline);
        return error;
    }
    show_catalog(timeline);
    if (path_count == 1 && files.files.items[0].is_from_folder)
        find_missing_ranks(timeline, ranks);
    *ret = timeline;
    return NULL;
}

void timeline_set_shown_path(struct timeline *timeline, const char *path)
{
    timeline->summaries[0].path = catalog_keep_text(&timeline->catalog, path);
}

void timeline_close(struct timeline *timeline)
{
    if (!timeline)
        return;
    vector_for_each (source, &timeline->sources)
        source_close(source);
    vector_deinit(&timeline->sources);
    vector_deinit(&timeline->unreadable);
    rank_set_deinit(&timeline->shown.ranks);
    rank_set_deinit(&timeline->shown.missing_ranks);
    boot_clocks_deinit(&timeline->clock);
    catalog_deinit(&timeline->catalog);
    free(timeline->summaries);
    free(timeline);
}

const struct timeline_catalog *timeline_catalog(const struct timeline *timeline)
{
    return &timeline->shown;
}

struct error *timeline_refine_clock(struct timeline *timeline)
{
    return boot_clocks_refine(&timeline->clock, sources_of(timeline), timeline);
}

bool timeline_is_complete(const struct timeline *timeline)
{
    vector_for_each (source, &timeline->sources)
        if (source->summary->ending == ENDING_NONE || source->summary->ending == ENDING_MAX_SIZE ||
            source->summary->damaged_chunks)
            return false;
    return !timeline->unreadable.count && !timeline->shown.missing_ranks.runs.count;
}

static struct pass pass_over(struct source *source, const struct timeline_selection *selection,
                             const struct timeline_visitor *visitor)
{
    // A flight recorder's chunks can begin before its window does.
    uint64_t start_ns = source->summary->start_ns;
    uint64_t from_ns = selection->from_ns > start_ns ? selection->from_ns : start_ns;
    uint64_t to_ns = selection->to_ns ? selection->to_ns : UINT64_MAX;
    return (struct pass){ source, visitor, selection->threads, from_ns, to_ns };
}

static uint64_t ns_of(const struct pass *pass, uint64_t ticks)
{
    return clock_map_convert(&pass->source->clock, ticks);
}

static bool overlaps_window(const struct pass *pass, const struct chunk_header *header)
{
    return ns_of(pass, header->begin_ticks) < pass->to_ns &&
           ns_of(pass, header->end_ticks) >= pass->from_ns;
}

// NULL unless it is a chunk of a thread that is selected and alive in the window.
static const struct source_thread *wanted_thread(const struct pass *pass,
                                                 const struct chunk_header *header)
{
    const struct source_thread *thread = source_thread(pass->source, header->thread);
    if (header->kind != CHUNK_THREAD || !thread)
        return NULL;
    bool has_gone = thread->has_ended && ns_of(pass, thread->last_ticks) < pass->from_ns;
    return !has_gone && pass_wants_thread(pass, thread->index) ? thread : NULL;
}

static bool is_wanted_work(const struct pass *pass, const struct chunk *chunk)
{
    return (chunk->header.kind == CHUNK_WORK || chunk->offset == pass->source->pending_offset) &&
           overlaps_window(pass, &chunk->header);
}

struct thread_progress {
    uint64_t next_offset; // chunks before it are skipped
    struct replay *replay;
};

// Each thread starts from its last keyframe before the window.
static void find_keyframes(const struct pass *pass, struct thread_progress *threads)
{
    for (struct chunk chunk = { 0 }; trail_reader_next(pass->source->reader, &chunk);) {
        const struct source_thread *thread = wanted_thread(pass, &chunk.header);
        if (thread && (chunk.header.flags & CHUNK_KEYFRAME) &&
            ns_of(pass, chunk.header.begin_ticks) < pass->from_ns)
            threads[thread - pass->source->threads.items].next_offset = chunk.offset;
    }
}

static void read_thread_chunk(const struct pass *pass, const struct chunk *chunk,
                              const struct source_thread *thread, struct thread_progress *progress)
{
    if (chunk->offset < progress->next_offset)
        return;
    if (ns_of(pass, chunk->header.begin_ticks) >= pass->to_ns) {
        if (progress->replay)
            replay_skip_chunk(progress->replay, &chunk->header);
        return;
    }
    if (!progress->replay)
        progress->replay = replay_create(pass, thread);
    struct cursor columns[CHUNK_MAX_COLUMNS];
    if (!trail_reader_unpack(pass->source->reader, chunk, columns) ||
        !replay_chunk(progress->replay, &chunk->header, columns))
        source_note_damage(pass->source, chunk);
    if (replay_is_done(progress->replay)) {
        replay_destroy(progress->replay);
        *progress = (struct thread_progress){ .next_offset = UINT64_MAX };
    }
}

// Chunks whose records need nothing from another chunk.
static void read_lone_chunk(const struct pass *pass, const struct chunk *chunk)
{
    const struct {
        bool is_wanted;
        bool (*replay)(const struct pass *pass, struct cursor columns[static CHUNK_MAX_COLUMNS]);
    } kinds[CHUNK_KIND_COUNT] = {
        [CHUNK_COUNTS] = { pass->visitor->count != NULL, count_replay_chunk },
        [CHUNK_SAMPLES] = { pass->visitor->sample != NULL, sample_replay_chunk },
        [CHUNK_MESSAGES] = { pass->visitor->message || pass->visitor->awaited,
                             message_replay_chunk },
    };
    uint8_t kind = chunk->header.kind;
    if (kind >= CHUNK_KIND_COUNT || !kinds[kind].is_wanted ||
        !overlaps_window(pass, &chunk->header))
        return;
    struct cursor columns[CHUNK_MAX_COLUMNS];
    if (!trail_reader_unpack(pass->source->reader, chunk, columns) ||
        !kinds[kind].replay(pass, columns))
        source_note_damage(pass->source, chunk);
}

static struct error *read_source(struct timeline *timeline, struct source *source,
                                 const struct timeline_selection *selection,
                                 const struct timeline_visitor *visitor)
{
    struct pass pass = pass_over(source, selection, visitor);
    if (pass.from_ns >= pass.to_ns)
        return NULL;
    autofree struct thread_progress *threads = xcalloc(source->threads.count, sizeof(*threads));
    if (pass.from_ns > source->summary->start_ns)
        find_keyframes(&pass, threads);

    // Raw times can lie before the run, which a pass over the whole trail must still show.
    struct pass work_pass = pass;
    if (selection->times == TIMES_RAW && !selection->from_ns && !source->summary->skipped_ns)
        work_pass.from_ns = 0;
    struct work_replay work = { &work_pass, &timeline->shown, selection->times, NULL };
    bool wants_work = visitor->work || visitor->span || selection->times == TIMES_STRICT;

    struct error *error = NULL;
    for (struct chunk chunk = { 0 }; !error && trail_reader_next(source->reader, &chunk);) {
        if (selection->activity)
            progress_show(selection->activity, chunk.offset, source->summary->size_bytes);
        if (selection->skips_calls && visitor->rest)
            visitor->rest(visitor->context, source->number);
        const struct source_thread *thread =
            selection->skips_calls ? NULL : wanted_thread(&pass, &chunk.header);
        struct cursor columns[CHUNK_MAX_COLUMNS];
        if (thread)
            read_thread_chunk(&pass, &chunk, thread, &threads[thread - source->threads.items]);
        else if (!wants_work || !is_wanted_work(&pass, &chunk))
            read_lone_chunk(&pass, &chunk);
        else if (trail_reader_unpack(source->reader, &chunk, columns))
            error = work_replay_chunk(&work, &chunk, columns);
        else
            source_note_damage(source, &chunk);
    }
    for (size_t i = 0; i < source->threads.count; i++)
        if (threads[i].replay)
            replay_destroy(threads[i].replay);
    trail_reader_rest(source->reader);
    if (!error && trail_reader_was_lost(source->reader))
        error = error_create("%s was deleted or replaced while it was being read",
                             source->summary->path);
    return work_replay_finish(&work, error);
}

// The selected source after `source`, or the first after NULL.
static struct source *next_source(struct timeline *timeline,
                                  const struct timeline_selection *selection, struct source *source)
{
    if (selection->source)
        return source ? NULL : selection->source->inner;
    size_t number = source ? source->number + 1 : 0;
    while (selection->sources && number < timeline->sources.count && !selection->sources[number])
        number++;
    return number < timeline->sources.count ? &timeline->sources.items[number] : NULL;
}

struct error *timeline_read(struct timeline *timeline, const struct timeline_selection *selection,
                            const struct timeline_visitor *visitor)
{
    struct error *error = NULL;
    for (struct source *source = NULL;
         !error && (source = next_source(timeline, selection, source));)
        error = read_source(timeline, source, selection, visitor);
    if (selection->activity || !selection->source) // or else the line is the caller's
        progress_clear();
    return error;
}

void timeline_read_sensors(struct timeline *timeline, const struct timeline_selection *selection,
                           reading_visitor *visit, void *context)
{
    for (struct source *source = NULL; (source = next_source(timeline, selection, source));) {
        struct pass pass = pass_over(source, selection, NULL);
        sensor_replay_source(&pass, &timeline->shown, visit, context);
    }
}

uint64_t timeline_count_slices(struct timeline *timeline,
                               const struct timeline_selection *selection)
{
    uint64_t count = 0;
    for (struct source *source = NULL; (source = next_source(timeline, selection, source));) {
        struct pass pass = pass_over(source, selection, NULL);
        for (struct chunk chunk = { 0 }; trail_reader_next(source->reader, &chunk);)
            if (is_wanted_work(&pass, &chunk) ||
                (wanted_thread(&pass, &chunk.header) && overlaps_window(&pass, &chunk.header)))
                count += chunk.header.slice_count;
        trail_reader_rest(source->reader);
    }
    return count;
}
