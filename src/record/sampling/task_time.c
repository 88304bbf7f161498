#include "record/sampling/task_time.h"

#include "record/sampling/census.h"

#include <sys/param.h>

enum {
    // A state that lasts a grain gets a stretch of its own. With many threads the grain grows,
    // which bounds the stretches that all of them can write in a second.
    MIN_GRAIN_NS = 1000 * 1000,
    GRAIN_NS_FOR_EACH_THREAD = 50 * 1000,
    GRAINS_IN_MERGED_STRETCH = 10,
    LONG_GAP_NS = 4 * 1000 * 1000,
    KERNEL_TIME_STEP_NS = 10 * 1000 * 1000,
};

static uint64_t ticks_in(const struct time_keeper *keeper, uint64_t ns)
{
    return (uint64_t)((double)ns * keeper->ticks_per_ns);
}

static uint64_t ns_in(const struct time_keeper *keeper, uint64_t ticks)
{
    return (uint64_t)((double)ticks / keeper->ticks_per_ns);
}

void time_keeper_tune(struct time_keeper *keeper, double ticks_per_ns)
{
    keeper->ticks_per_ns = ticks_per_ns;
    keeper->period_ticks = MAX(ticks_in(keeper, keeper->period_ns), 1);
    keeper->grain_ticks =
        ticks_in(keeper, MAX(MIN_GRAIN_NS, keeper->census->live_tasks * GRAIN_NS_FOR_EACH_THREAD));
}

bool task_is_heard(const struct time_keeper *keeper, const struct task *task, uint64_t ticks)
{
    return !task->image->is_muted && ticks >= keeper->begin_ticks;
}

static void write_stretch(const struct time_keeper *keeper, struct task *task)
{
    struct task_time *time = &task->time;
    if (time->since_ticks > time->start_ticks && task_is_heard(keeper, task, time->since_ticks))
        sample_output_put(&keeper->census->recorder->samples,
                          &(struct stored_sample){ .kind = SAMPLE_THREAD_TIME,
                                                   .thread = census_task_id(keeper->census, task),
                                                   .start_ticks = time->start_ticks,
                                                   .end_ticks = time->since_ticks,
                                                   .count = 1,
                                                   .running_ns = ns_in(keeper, time->running_ticks),
                                                   .queued_ns = ns_in(keeper, time->queued_ticks) },
                          NULL, 0);
    time->start_ticks = time->since_ticks;
    time->running_ticks = time->queued_ticks = 0;
}

// /proc counts a running thread's time in steps, so what does not fit waits for the next poll.
static uint64_t take_share(uint64_t *owed_ticks, double share, uint64_t room_ticks)
{
    uint64_t taken = MIN((uint64_t)((double)*owed_ticks * share), room_ticks);
    *owed_ticks -= taken;
    return taken;
}

static void advance(const struct time_keeper *keeper, struct task *task, uint64_t ticks)
{
    struct task_time *time = &task->time;
    if (ticks <= time->since_ticks)
        return;
    uint64_t length = ticks - time->since_ticks;
    bool is_long = length >= keeper->grain_ticks;
    if (is_long)
        write_stretch(keeper, task);
    if (time->state == TASK_RUNNING) {
        time->running_ticks += length;
    } else if (time->state == TASK_QUEUED) {
        time->queued_ticks += length;
    } else if (time->state == TASK_POLLED) {
        double share = (double)length / (double)(time->polled_ticks - time->since_ticks);
        uint64_t running = take_share(&time->owed_running_ticks, share, length);
        time->running_ticks += running;
        time->queued_ticks += take_share(&time->owed_queued_ticks, share, length - running);
    }
    time->since_ticks = ticks;
    if (is_long || ticks - time->start_ticks >= GRAINS_IN_MERGED_STRETCH * keeper->grain_ticks)
        write_stretch(keeper, task);
}

// A gap can also be a hypervisor's taking the CPU away. The kernel's own figure is coarse, but
// leaves that out, so it bounds the long gaps.
static uint64_t plausible_count(const struct time_keeper *keeper, struct task *task, uint64_t count)
{
    struct proc_thread now;
    if (count == 1 || count * keeper->period_ns < LONG_GAP_NS ||
        !proc_read_thread(task->image->pid, task->tid, &now))
        return count;
    uint64_t bound_ns = now.kernel_ns + now.kernel_ns / 8 + KERNEL_TIME_STEP_NS;
    count = MIN(count, (bound_ns - MIN(bound_ns, task->time.long_gaps_ns)) / keeper->period_ns);
    task->time.long_gaps_ns += count * keeper->period_ns;
    return count;
}

// The clock fires after each period of a thread's running time. If no sample came of that, the
// thread was in the kernel.
static void infer_kernel_samples(const struct time_keeper *keeper, struct task *task,
                                 uint64_t ticks)
{
    struct task_time *time = &task->time;
    uint64_t from_ticks = time->credited_ticks;
    if (ticks <= from_ticks)
        return;
    time->credited_ticks = ticks;
    if (!keeper->infers_kernel || time->state != TASK_RUNNING)
        return;
    time->unsampled_ticks += (int64_t)(ticks - from_ticks);
    if (time->unsampled_ticks < (int64_t)keeper->period_ticks)
        return;
    uint64_t count = (uint64_t)time->unsampled_ticks / keeper->period_ticks;
    time->unsampled_ticks -= (int64_t)(count * keeper->period_ticks);
    count = plausible_count(keeper, task, count);
    struct recorder *recorder = keeper->census->recorder;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at_ticks = from_ticks + (ticks - from_ticks) / (count + 1) * (i + 1);
        if (!task_is_heard(keeper, task, at_ticks))
            continue;
        struct sample_frame frame = sample_frame_named(&recorder->names, KERNEL_FRAME);
        sample_output_put(&recorder->samples,
                          &(struct stored_sample){ .kind = SAMPLE_RUNNING,
                                                   .flags = SAMPLE_IN_KERNEL,
                                                   .thread = census_task_id(keeper->census, task),
                                                   .start_ticks = at_ticks,
                                                   .end_ticks = at_ticks,
                                                   .count = 1,
                                                   .running_ns = keeper->period_ns },
                          &frame, 1);
    }
}

void task_time_enter(const struct time_keeper *keeper, struct task *task, enum task_state state,
                     uint32_t cpu, uint64_t ticks)
{
    struct task_time *time = &task->time;
    if (state == time->state)
        return;
    infer_kernel_samples(keeper, task, ticks);
    advance(keeper, task, ticks);
    time->state = state;
    // It has a clock on each CPU, and leaves half a period on each, on average.
    uint64_t bit = 1ULL << cpu % 64;
    if (time->cpus && !(time->cpus & bit))
        time->unsampled_ticks -= (int64_t)keeper->period_ticks / 2;
    time->cpus |= bit;
}

void task_time_note_sample(const struct time_keeper *keeper, struct task *task, uint32_t cpu,
                           uint64_t ticks)
{
    task_time_enter(keeper, task, TASK_RUNNING, cpu, ticks);
    if (keeper->infers_kernel && ticks >= task->time.credited_ticks) {
        task->time.unsampled_ticks -= (int64_t)keeper->period_ticks;
        infer_kernel_samples(keeper, task, ticks);
    }
}

void task_time_note_poll(const struct time_keeper *keeper, struct task *task,
                         struct proc_times times, uint64_t ticks)
{
    struct task_time *time = &task->time;
    if (time->state == TASK_POLLED)
        advance(keeper, task, time->polled_ticks);
    time->owed_running_ticks += ticks_in(keeper, times.running_ns - time->polled.running_ns);
    time->owed_queued_ticks += ticks_in(keeper, times.queued_ns - time->polled.queued_ns);
    enum task_state state =
        time->owed_running_ticks || time->owed_queued_ticks ? TASK_POLLED : TASK_BLOCKED;
    if (state == TASK_POLLED)
        advance(keeper, task, time->polled_ticks);
    time->state = state;
    time->polled = times;
    time->polled_ticks = ticks;
}

void task_time_cut(const struct time_keeper *keeper, struct task *task, uint64_t ticks)
{
    if (task->end_ticks)
        ticks = MIN(ticks, task->end_ticks);
    if (task->time.polled_ticks)
        ticks = MIN(ticks, task->time.polled_ticks);
    infer_kernel_samples(keeper, task, ticks);
    advance(keeper, task, ticks);
    write_stretch(keeper, task);
}

void task_time_cut_for_pause(const struct time_keeper *keeper, struct task *task, uint64_t ticks)
{
    // Otherwise a program that pauses all the time would pay for each idle thread each time.
    struct task_time *time = &task->time;
    if (time->state == TASK_BLOCKED && time->start_ticks == time->since_ticks &&
        ticks - time->since_ticks < keeper->grain_ticks)
        time->start_ticks = time->since_ticks = ticks;
    else
        task_time_cut(keeper, task, ticks);
}

void task_time_note_loss(struct task *task, uint64_t ticks)
{
    task->time.credited_ticks = MAX(ticks, task->time.credited_ticks);
    task->time.unsampled_ticks = 0;
}
