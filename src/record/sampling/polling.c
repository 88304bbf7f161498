#include "record/sampling/polling.h"

#include "record/process.h"

#include <sys/param.h>

enum {
    MIN_INTERVAL_NS = 10 * 1000 * 1000,
    // Reading a thread's times takes about a hundredth of this.
    INTERVAL_NS_FOR_EACH_THREAD = 1000 * 1000,
};

struct image *polling_meet_process(struct census *census, const struct ring *ring)
{
    if (!proc_is_descendant(ring->pid))
        return NULL;
    return census_add_image(census, ring->pid, 0, ring->name, ring->start_ticks);
}

struct task *polling_meet_thread(struct census *census, const struct ring *ring)
{
    struct image *image = census_image_at(census, ring->pid, ring->start_ticks);
    if (!image || image->end_ticks || image->serial != ring->process_serial)
        return NULL;
    struct task *task = census_task(census, ring->tid);
    // Even one that has ended: a poll can find a thread gone before its ring is adopted.
    if (task && task->image == image && !task->has_ring)
        return task;
    task = census_add_task(census, image, ring->tid, ring->name, ring->start_ticks);
    task->time.state = TASK_BLOCKED;
    task->time.polled_ticks = ring->start_ticks;
    return task;
}

static void poll_thread(const struct time_keeper *keeper, struct image *image, uint32_t tid,
                        uint64_t last_poll_ticks, uint64_t ticks)
{
    struct census *census = keeper->census;
    struct proc_times times;
    if (!proc_read_times(image->pid, tid, &times))
        return;
    struct task *task = census_task(census, tid);
    bool is_new = !task || task->image != image ||
                  times.running_ns < task->time.polled.running_ns ||
                  times.queued_ns < task->time.polled.queued_ns;
    if (!is_new && task->end_ticks)
        return;
    struct proc_thread now = { 0 };
    if ((is_new || times.running_ns != task->time.polled.running_ns) &&
        proc_read_thread(image->pid, tid, &now) && !is_new)
        census_rename_task(task, now.name);
    if (is_new && !*now.name)
        return;
    if (is_new) {
        task = census_add_task(census, image, tid, now.name, last_poll_ticks);
        task->time.state = TASK_BLOCKED;
    }
    // After an exec, the sums include those of the program before.
    if (tid == image->pid && !task->time.polled.running_ns) {
        uint64_t age_ns = (uint64_t)((double)(ticks - task->start_ticks) / keeper->ticks_per_ns);
        uint64_t running_ns = MIN(times.running_ns, age_ns);
        task->time.polled = (struct proc_times){
            times.running_ns - running_ns,
            times.queued_ns - MIN(times.queued_ns, age_ns - running_ns),
        };
    }
    task_time_note_poll(keeper, task, times, ticks);
}

static void poll_image(const struct time_keeper *keeper, struct image *image, uint64_t ticks)
{
    uint64_t last_poll_ticks = MAX(image->polled_ticks, image->start_ticks);
    tid_list tids = { 0 };
    proc_list_threads(image->pid, &tids);
    vector_for_each (tid, &tids)
        poll_thread(keeper, image, *tid, last_poll_ticks, ticks);
    // The list can leave out living threads while others end.
    tids.count = 0;
    vector_for_each (task, &image->tasks)
        if (!(*task)->end_ticks && (*task)->time.polled_ticks < ticks)
            *vector_push(&tids) = (*task)->tid;
    vector_for_each (tid, &tids)
        poll_thread(keeper, image, *tid, last_poll_ticks, ticks);
    vector_deinit(&tids);
    image->polled_ticks = ticks;
    vector_for_each (task, &image->tasks)
        if ((*task)->time.polled_ticks < ticks)
            census_end_task(keeper->census, *task, ticks);
}

// Whether the pid is still this program's, and the one that we know it by.
static bool is_alive(const struct process *process)
{
    const struct ring *ring = process ? process->ring : NULL;
    return ring && !process->is_replaced && !process->died_ticks &&
           (!ring->writer_died || ring->shared->outlives_writer);
}

void polling_run(struct polling *polling, const struct time_keeper *keeper, uint64_t ticks)
{
    struct census *census = keeper->census;
    bool is_due = ticks >= polling->due_ticks;
    vector_for_each (item, &census->images) {
        struct image *image = *item;
        if (image->end_ticks)
            continue;
        const struct process *process = census_process_of(census, image);
        if (!is_alive(process))
            census_end_image(census, image, ticks);
        else if (is_due || image->state_count < process->forgotten_states + process->states.count)
            poll_image(keeper, image, ticks); // a pause needs the times up to it
    }
    uint64_t interval_ns = MAX(MIN_INTERVAL_NS, census->live_tasks * INTERVAL_NS_FOR_EACH_THREAD);
    if (is_due)
        polling->due_ticks = ticks + (uint64_t)((double)interval_ns * keeper->ticks_per_ns);
}
