#include "record/sampling/sampler.h"

#include "record/host_clock.h"
#include "record/sampling/attach.h"
#include "record/sampling/polling.h"
#include "record/sampling/ring_writers.h"
#include "record/thread.h"

#include <sys/param.h>

enum {
    MAX_UNOPENED_MAPPINGS = 1024,
    START_UP_SAMPLES = 2,
};

struct sampler {
    struct perf_events events;
    struct perf_queue *queue; // NULL with timers
    struct error *refusal;    // why we use them unasked
    struct attachment attachment;
    struct census census;
    struct time_keeper keeper;
    struct polling polling;
    sample_stack stack;
    bool has_lost_track; // since the last flush

    // The round. The census runs ahead of the rest, as rings need it to.
    struct moment first, from, until;
    double ticks_per_ns;
    sighting_list sightings;
    VECTOR(struct task *) tasks; // for as many sightings as the census has taken
};

static struct error *open_perf(struct sampler *sampler, bool follows_children)
{
    struct error *error =
        perf_events_open(&sampler->events, sampler->keeper.period_ns, follows_children);
    if (error || (error = perf_queue_create(&sampler->events, &sampler->queue)))
        perf_events_close(&sampler->events);
    sampler->keeper.infers_kernel = !error && sampler->events.attributes.exclude_kernel;
    return error;
}

static struct error *choose_source(struct sampler *sampler, const struct record_options *options)
{
    struct error *error = options->pid ? attach_check(options->pid) : NULL;
    if (error || options->sampler == SAMPLER_TIMER)
        return error;
    const struct error *refusal = sampler->refusal = open_perf(sampler, !options->pid);
    if (refusal && options->pid)
        return error_create("--pid needs perf events, which are refused: %s. Start the program "
                            "with ticktrail record instead",
                            refusal->message);
    if (refusal && options->sampler == SAMPLER_PERF)
        return error_create("perf events are refused: %s. Try --sampler timer", refusal->message);
    if (options->pid)
        return attach_to(options->pid, &sampler->events, sampler->queue, &sampler->attachment);
    return NULL;
}

struct error *sampler_create(const struct record_options *options, struct arena *arena,
                             struct sampler **ret)
{
    if (options->sampler == SAMPLER_OFF)
        return NULL;
    struct sampler *sampler = xcalloc(1, sizeof(*sampler));
    sampler->census.expects_rings = !options->pid;
    sampler->keeper = (struct time_keeper){ .census = &sampler->census,
                                            .begin_ticks = options->delay_ns ? UINT64_MAX : 0,
                                            .period_ns = 1000000000 / options->sample_rate_hz };
    sampler->first = sampler->until = host_clock_now();
    struct error *error = choose_source(sampler, options);
    if (error) {
        sampler_destroy(sampler);
        return error;
    }
    if (!sampler->queue)
        arena->layout.timer_period_ns = (uint32_t)sampler->keeper.period_ns;
    *ret = sampler;
    return NULL;
}

void sampler_start(struct sampler *sampler, struct recorder *recorder)
{
    if (!sampler)
        return;
    recorder->sampler = sampler;
    recorder->execs.census = &sampler->census;
    sampler->census.recorder = recorder;
    if (sampler->attachment.pid)
        attachment_enter(&sampler->attachment, &sampler->census);
    if (sampler->refusal)
        sink_notice(recorder->sink, TIMER_NOTICE "%s", sampler->refusal->message);
}

static void close_perf(struct sampler *sampler)
{
    perf_queue_destroy(sampler->queue);
    sampler->queue = NULL;
    perf_events_close(&sampler->events);
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    close_perf(sampler);
    error_destroy(sampler->refusal);
    vector_deinit(&sampler->attachment.threads);
    census_deinit(&sampler->census);
    vector_deinit(&sampler->stack);
    sightings_deinit(&sampler->sightings);
    vector_deinit(&sampler->tasks);
    free(sampler);
}

void sampler_begin(struct sampler *sampler, uint64_t ticks)
{
    if (sampler)
        sampler->keeper.begin_ticks = ticks;
}

static double rate_between(struct moment from, struct moment until)
{
    return (double)(until.ticks - from.ticks + 1) / (double)(until.ns - from.ns + 1);
}

void sampler_gather(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler->from = sampler->until;
    sampler->until = host_clock_now();
    sampler->ticks_per_ns = rate_between(sampler->from, sampler->until);
    time_keeper_tune(&sampler->keeper, rate_between(sampler->first, sampler->until));
    sampler->tasks.count = 0;
    if (sampler->queue)
        perf_queue_take(sampler->queue, sampler->until.ns, &sampler->sightings);
}

static uint64_t ticks_of(const struct sampler *sampler, const struct sighting *sighting)
{
    // One that was still being written in the last round counts from this round's start.
    int64_t ns = MAX((int64_t)(sighting->ns - sampler->from.ns), 0);
    return sampler->from.ticks + (uint64_t)(int64_t)((double)ns * sampler->ticks_per_ns);
}

static void take_census_until(struct sampler *sampler, uint64_t until_ticks)
{
    while (sampler->tasks.count < sampler->sightings.count) {
        const struct sighting *sighting = &sampler->sightings.items[sampler->tasks.count];
        uint64_t ticks = ticks_of(sampler, sighting);
        if (ticks > until_ticks)
            return;
        struct task *task = census_take(&sampler->census, sighting, ticks);
        *vector_push(&sampler->tasks) = task;
    }
}

void sampler_meet_process(struct sampler *sampler, struct process *process)
{
    struct image *image = NULL;
    if (sampler && process->ring && process->serial) {
        take_census_until(sampler, process->start_ticks);
        image = sampler->queue ? image_that_writes(&sampler->census, process->ring)
                               : polling_meet_process(&sampler->census, process->ring);
    }
    process->id = image ? image->id : process->recorder->process_count++;
    if (image) {
        image->serial = process->serial;
        process->start_ticks = image->start_ticks;
    }
}

void sampler_meet_thread(struct sampler *sampler, struct thread *thread)
{
    struct task *task = NULL;
    if (sampler) {
        take_census_until(sampler, thread->ring->start_ticks);
        task = sampler->queue ? task_that_writes(&sampler->census, thread->ring)
                              : polling_meet_thread(&sampler->census, thread->ring);
    }
    thread->id = task ? task->id : thread->recorder->thread_count++;
    if (task)
        task->has_ring = true;
}

void sampler_rename_thread(struct sampler *sampler, const struct thread *thread)
{
    struct task *task = sampler ? census_task(&sampler->census, thread->ring->tid) : NULL;
    if (task && task->id == thread->id && !sampler->queue)
        census_rename_task(task, thread->ring->name);
}

// Follows the pauses that the process has made up to this time.
static void catch_up(struct sampler *sampler, struct image *image, uint64_t ticks)
{
    image->next_state_ticks = UINT64_MAX;
    const struct process *process = census_process_of(&sampler->census, image);
    if (!process)
        return;
    image->state_count = MAX(image->state_count, process->forgotten_states);
    for (size_t i = image->state_count - process->forgotten_states; i < process->states.count;
         i++, image->state_count++) {
        const struct process_state *state = &process->states.items[i];
        if (state->ticks > ticks) {
            image->next_state_ticks = state->ticks;
            return;
        }
        if (state->is_muted != image->is_muted)
            vector_for_each (task, &image->tasks)
                task_time_cut_for_pause(&sampler->keeper, *task, state->ticks);
        image->is_muted = state->is_muted;
    }
}

static void write_sample(struct sampler *sampler, struct task *task, const struct stack_copy *copy,
                         uint64_t ticks)
{
    struct recorder *recorder = sampler->census.recorder;
    struct image *image = task->image;
    if (workers_leaves_out(recorder->workers, image->pid))
        return;
    struct stored_sample sample = { .kind = SAMPLE_RUNNING,
                                    .flags = copy->is_in_kernel ? SAMPLE_IN_KERNEL : 0,
                                    .thread = census_task_id(&sampler->census, task),
                                    .start_ticks = ticks,
                                    .end_ticks = ticks,
                                    .count = 1,
                                    .running_ns = sampler->keeper.period_ns };
    sampler->stack.count = 0;
    // In the middle of an exec or an exit, there is no program to have called the kernel. Just
    // after an exec it is the loader, whose symbols take longer to read than a short command runs.
    bool is_starting = image->exec_ticks && image->sample_count++ < START_UP_SAMPLES;
    if (!copy->is_in_kernel || (copy->stack_bytes && !is_starting)) {
        code_map_open(&image->code, &recorder->modules, image->pid);
        struct sample_origin origin = { .space = &image->code.space,
                                        .modules = &recorder->modules,
                                        .names = &recorder->names,
                                        .pid = image->pid };
        struct snapshot snapshot = { .registers = copy->registers,
                                     .stack = copy->stack,
                                     .stack_bytes = copy->stack_bytes };
        if (!sample_stack_of(&origin, &snapshot, &sampler->stack))
            sample.flags |= SAMPLE_CUT;
    }
    if (copy->is_in_kernel)
        *vector_push(&sampler->stack) = sample_frame_named(&recorder->names, KERNEL_FRAME);
    sample_output_put(&recorder->samples, &sample, sampler->stack.items, sampler->stack.count);
}

static void take_sighting(struct sampler *sampler, const struct sighting *sighting,
                          struct task *task)
{
    const struct time_keeper *keeper = &sampler->keeper;
    struct image *image = task->image;
    uint64_t ticks = ticks_of(sampler, sighting);
    if (ticks >= image->next_state_ticks)
        catch_up(sampler, image, ticks);
    switch (sighting->kind) {
    case SIGHTING_EXEC:
        code_map_deinit(&image->code);
        // fall through
    case SIGHTING_SWITCH_IN:
        task_time_enter(keeper, task, TASK_RUNNING, sighting->cpu, ticks);
        break;
    case SIGHTING_PREEMPTED:
        task_time_enter(keeper, task, TASK_QUEUED, sighting->cpu, ticks);
        break;
    case SIGHTING_BLOCKED:
        task_time_enter(keeper, task, TASK_BLOCKED, sighting->cpu, ticks);
        break;
    case SIGHTING_SAMPLE:
        task_time_note_sample(keeper, task, sighting->cpu, ticks);
        if (task_is_heard(keeper, task, ticks))
            write_sample(sampler, task, sighting->sample, ticks);
        break;
    case SIGHTING_MAPPING:
        code_map_add(&image->code, sighting->mapping);
        if (image->code.unopened.count > MAX_UNOPENED_MAPPINGS)
            code_map_open(&image->code, &sampler->census.recorder->modules, image->pid);
        break;
    case SIGHTING_FORK:
        if (image->parent)
            code_map_init_copy(&image->code, &image->parent->code);
        image->parent = NULL;
        break;
    case SIGHTING_EXIT:
    case SIGHTING_LOSS:
    case SIGHTING_NAME:
        break;
    }
}

// First of all, so that no gap in this round's samples is taken for time in the kernel.
static void count_losses(struct sampler *sampler)
{
    bool has_loss = false;
    vector_for_each (sighting, &sampler->sightings) {
        if (sighting->kind != SIGHTING_LOSS)
            continue;
        has_loss = true;
        if (ticks_of(sampler, sighting) >= sampler->keeper.begin_ticks)
            sampler->census.recorder->lost[LOSS_SAMPLES] += sighting->lost;
    }
    if (!has_loss)
        return;
    sampler->has_lost_track = true;
    vector_for_each (image, &sampler->census.images)
        vector_for_each (task, &(*image)->tasks)
            task_time_note_loss(*task, sampler->until.ticks);
}

static void close_ended_tasks(struct sampler *sampler)
{
    vector_for_each (task, &sampler->census.just_ended)
        task_time_cut(&sampler->keeper, *task, (*task)->end_ticks);
    sampler->census.just_ended.count = 0;
}

void sampler_drain(struct sampler *sampler)
{
    if (!sampler)
        return;
    take_census_until(sampler, UINT64_MAX);
    count_losses(sampler);
    if (!sampler->queue)
        polling_run(&sampler->polling, &sampler->keeper, sampler->until.ticks);
    for (size_t i = 0; i < sampler->sightings.count; i++)
        if (sampler->tasks.items[i])
            take_sighting(sampler, &sampler->sightings.items[i], sampler->tasks.items[i]);
    vector_for_each (item, &sampler->census.images) {
        struct image *image = *item;
        if (image->end_ticks && image->end_ticks < sampler->from.ticks) {
            code_map_deinit(&image->code);
            continue;
        }
        catch_up(sampler, image, sampler->until.ticks);
        image->next_state_ticks = 0; // the next round brings more
    }
    close_ended_tasks(sampler);
}

static void recover_task(struct sampler *sampler, struct task *task)
{
    struct proc_thread now;
    if (!proc_read_thread(task->image->pid, task->tid, &now))
        census_end_task(&sampler->census, task, task->time.since_ticks);
    else if (now.state != 'R')
        task->time.state = TASK_BLOCKED;
}

// Lost records may have told of libraries, exits and sleeps.
static void recover(struct sampler *sampler)
{
    struct census *census = &sampler->census;
    vector_for_each (item, &census->images) {
        struct image *image = *item;
        if (image->end_ticks)
            continue;
        vector_for_each (task, &image->tasks)
            if (!(*task)->end_ticks)
                recover_task(sampler, *task);
        if (image->live_tasks)
            code_map_read(&image->code, image->pid);
        else
            census_end_image(census, image, sampler->until.ticks);
    }
    close_ended_tasks(sampler);
    sampler->has_lost_track = false;
}

void sampler_flush(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->has_lost_track)
        recover(sampler);
    vector_for_each (image, &sampler->census.images)
        if (!(*image)->end_ticks)
            vector_for_each (task, &(*image)->tasks)
                task_time_cut(&sampler->keeper, *task, sampler->until.ticks);
    census_forget_before(&sampler->census, sampler->census.recorder->flushed_ticks[0]);
}

void sampler_finish(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->queue) {
        uint64_t lost = perf_queue_untold_losses(sampler->queue);
        sampler->census.recorder->lost[LOSS_SAMPLES] += lost;
        if (lost || sampler->has_lost_track)
            recover(sampler);
    }
    close_perf(sampler);
    vector_for_each (image, &sampler->census.images)
        census_end_image(&sampler->census, *image, sampler->until.ticks);
    close_ended_tasks(sampler);
}
