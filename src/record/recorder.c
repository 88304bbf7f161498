#include "record/recorder.h"

#include "record/call_counts.h"
#include "record/function_names.h"
#include "record/host_clock.h"
#include "record/inspect/inspector.h"
#include "record/sampling/sampler.h"
#include "record/thread.h"
#include "record/thread_waits.h"

enum {
    CLOCK_SLACK_TICKS = 10 * 1000 * 1000, // for CPUs whose counters differ a little
    MAX_UNFLUSHED_BYTES = 16 << 20,
    FLUSHES_TO_CLAIM_A_FORK = 25,
};

void recorder_init(struct recorder *recorder, const struct record_options *options,
                   struct arena *arena, struct sink *sink, struct door *door)
{
    *recorder =
        (struct recorder){ .arena = arena,
                           .sink = sink,
                           .names = { .sink = sink },
                           .modules = { .sink = sink,
                                        .door = door,
                                        .debug_folders = options->debug_folders,
                                        .debug_folder_count = options->debug_folder_count },
                           .execs = { .sink = sink, .process_count = &recorder->process_count },
                           .work = { .sink = sink, .kind = CHUNK_WORK },
                           .pending = { .sink = sink, .kind = CHUNK_PENDING },
                           .samples = { .sink = sink },
                           .has_begun = !options->delay_ns,
                           .settled_ticks = host_clock_ticks() };
    hot_init(&recorder->hot, options, sink);
    slow_ranges_init(&recorder->slow_ranges, options, &recorder->names);
    recorder->inspector = inspector_create(recorder, options);
}

void recorder_deinit(struct recorder *recorder)
{
    vector_for_each (process, &recorder->processes)
        process_destroy(*process);
    map_for_each (entry, &recorder->forks)
        inheritance_destroy(entry->pointer);
    map_deinit(&recorder->forks);
    map_deinit(&recorder->processes_by_serial);
    vector_deinit(&recorder->processes);
    vector_deinit(&recorder->threads);
    inspector_destroy(recorder->inspector);
    hot_deinit(&recorder->hot);
    slow_ranges_deinit(&recorder->slow_ranges);
    execs_deinit(&recorder->execs);
    modules_deinit(&recorder->modules);
    names_deinit(&recorder->names);
}

void recorder_begin(struct recorder *recorder)
{
    call_counts_void(recorder);
    uint64_t ticks = recorder->hot.begin_ticks = host_clock_ticks();
    recorder->has_begun = true;
    sink_keep_from(recorder->sink, ticks);
    sampler_begin(recorder->sampler, ticks);
    vector_for_each (process, &recorder->processes)
        process_change(*process, ticks);
}

static struct process *add_process(struct recorder *recorder, struct ring *ring, bool owns_ring)
{
    struct process *process = process_create(recorder, ring, owns_ring);
    *vector_push(&recorder->processes) = process;
    if (process->serial)
        map_insert(&recorder->processes_by_serial, process->serial)->pointer = process;
    return process;
}

static void adopt_rings(struct recorder *recorder)
{
    ring_list rings = { 0 };
    arena_adopt(recorder->arena, &rings);
    sampler_gather(recorder->sampler);
    uint64_t now_ticks = host_clock_ticks();
    vector_for_each (ring, &rings) {
        if ((*ring)->start_ticks > now_ticks + CLOCK_SLACK_TICKS)
            (*ring)->start_ticks = recorder->settled_ticks;
        if ((*ring)->serial == (*ring)->process_serial) {
            add_process(recorder, *ring, true);
            continue;
        }
        // Only a program that has overwritten its rings can have a thread without a process.
        const struct map_entry *known =
            map_find(&recorder->processes_by_serial, (*ring)->process_serial);
        struct process *process = known ? known->pointer : NULL;
        if (!process || process->end_ticks)
            process = add_process(recorder, *ring, false);
        struct thread *thread = thread_create(process, *ring);
        sampler_meet_thread(recorder->sampler, thread);
        *vector_push(&recorder->threads) = thread;
    }
    vector_deinit(&rings);
}

static void end_threads(struct recorder *recorder, bool all)
{
    // All entries first, so that they share a catalog chunk.
    vector_for_each (thread, &recorder->threads)
        if (all || (*thread)->ring->writer_died)
            thread_describe(*thread);
    size_t kept = 0;
    vector_for_each (thread, &recorder->threads) {
        if (all || (*thread)->ring->writer_died)
            thread_end(*thread);
        else
            recorder->threads.items[kept++] = *thread;
    }
    recorder->threads.count = kept;
}

// An ended process stays for a while: the child of a raw fork finds its modules only there.
static void forget_ended_processes(struct recorder *recorder, uint64_t before_ticks)
{
    size_t kept = 0;
    vector_for_each (process, &recorder->processes) {
        if (!(*process)->end_ticks || (*process)->end_ticks >= before_ticks) {
            recorder->processes.items[kept++] = *process;
            continue;
        }
        struct map_entry *entry = map_find(&recorder->processes_by_serial, (*process)->serial);
        if (entry && entry->pointer == *process)
            map_remove(&recorder->processes_by_serial, entry);
        process_destroy(*process);
    }
    recorder->processes.count = kept;
}

// Those of a fork that failed, or whose child never got a ring.
static void forget_unclaimed_forks(struct recorder *recorder)
{
    struct map forks = recorder->forks;
    recorder->forks = (struct map){ 0 };
    map_for_each (entry, &forks) {
        struct inheritance *inheritance = entry->pointer;
        if (!inheritance->is_claimed && ++inheritance->flush_count > FLUSHES_TO_CLAIM_A_FORK)
            inheritance_destroy(inheritance);
        else
            map_insert(&recorder->forks, entry->key)->pointer = inheritance;
    }
    map_deinit(&forks);
}

void recorder_drain(struct recorder *recorder)
{
    recorder->settled_ticks = host_clock_ticks();
    adopt_rings(recorder);
    // Threads first: a process's ring then has all that their events refer to.
    vector_for_each (thread, &recorder->threads) {
        ring_look((*thread)->ring);
        (*thread)->ring->writer_died |= (*thread)->process->is_replaced;
    }
    vector_for_each (process, &recorder->processes)
        if ((*process)->ring)
            ring_look((*process)->ring);
    recorder->max_ticks = host_clock_ticks() + CLOCK_SLACK_TICKS;

    vector_for_each (process, &recorder->processes)
        process_drain(*process);
    size_t unflushed_bytes = 0;
    vector_for_each (thread, &recorder->threads) {
        thread_drain(*thread);
        unflushed_bytes += thread_chunk_bytes(&(*thread)->chunk);
        if (unflushed_bytes > MAX_UNFLUSHED_BYTES)
            thread_flush(*thread, true);
    }
    end_threads(recorder, false);
    call_counts_poll(recorder);
    sampler_drain(recorder->sampler);
    vector_for_each (process, &recorder->processes)
        process_settle(*process);
}

static void write_losses(struct recorder *recorder)
{
    struct wire_session *session = recorder->arena->session;
    recorder->lost[LOSS_NO_RING] += atomic_exchange(&session->lost_without_ring, 0);
    recorder->lost[LOSS_VENDOR] += atomic_exchange(&session->lost_by_vendor, 0);
    recorder->lost[LOSS_SAMPLES] += atomic_exchange(&session->lost_samples, 0);
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        if (recorder->written_lost[cause] != recorder->lost[cause])
            sink_entry(recorder->sink, &(struct entry){ .type = ENTRY_LOSS,
                                                        .id = cause,
                                                        .lost = recorder->written_lost[cause] =
                                                            recorder->lost[cause] });
}

static void write_work(struct recorder *recorder, uint64_t pending_before_ticks)
{
    if (recorder->work.chunk.header.slice_count)
        work_output_flush(&recorder->work);
    vector_for_each (process, &recorder->processes) {
        launches_show_pending(&(*process)->launches, &recorder->pending, pending_before_ticks,
                              recorder->settled_ticks);
        spans_show_open(&(*process)->spans, &recorder->pending, recorder->settled_ticks);
    }
    bool has_pending = recorder->pending.chunk.header.slice_count;
    if (has_pending || recorder->had_pending)
        work_output_flush(&recorder->pending);
    recorder->had_pending = has_pending;
}

void recorder_flush(struct recorder *recorder, bool all_pending)
{
    vector_for_each (thread, &recorder->threads)
        thread_describe(*thread);
    vector_for_each (thread, &recorder->threads)
        thread_flush(*thread, true);
    write_work(recorder, all_pending ? UINT64_MAX : recorder->flushed_ticks[1]);
    sampler_flush(recorder->sampler);
    vector_for_each (thread, &recorder->threads)
        thread_waits_flush(*thread, all_pending);
    sample_output_flush(&recorder->samples);
    call_counts_flush(recorder);
    inspector_flush(recorder->inspector);
    function_names_update(&recorder->names, &recorder->modules, false);
    write_losses(recorder);
    execs_settle(&recorder->execs, recorder->settled_ticks, false);
    forget_ended_processes(recorder, recorder->flushed_ticks[0]);
    forget_unclaimed_forks(recorder);
    sink_flushed(recorder->sink, recorder->settled_ticks,
                 recorder->command_end_ticks ? recorder->command_end_ticks
                                             : recorder->settled_ticks);
    recorder->flushed_ticks[1] = recorder->flushed_ticks[0];
    recorder->flushed_ticks[0] = recorder->settled_ticks;
}

void recorder_finish(struct recorder *recorder)
{
    // If these were set already, the program overwrote them, and then stopped recording by mistake.
    struct wire_session *session = recorder->arena->session;
    if (atomic_exchange(&session->stopped, 1) || wire_holder_died(&session->recorder))
        recorder->lost[LOSS_CORRUPT]++;
    call_counts_void(recorder);
    recorder_drain(recorder);
    end_threads(recorder, true);
    sampler_finish(recorder->sampler);
    vector_for_each (process, &recorder->processes)
        process_end(*process);
    execs_settle(&recorder->execs, recorder->settled_ticks, true);
    inspector_finish(recorder->inspector);
    recorder_flush(recorder, true);
    function_names_update(&recorder->names, &recorder->modules, true);
}
