#include "record/sampling/ring_writers.h"

enum {
    TID_UNKNOWN = -1
};

struct search {
    const struct ring *ring;
    struct task *found, *guess;
};

// A thread that has gone can no longer be asked for its own number. Then the oldest that fits will
// do, since it can only be mistaken for a sibling that was as short.
static void search_image(struct search *search, const struct image *image)
{
    const struct ring *ring = search->ring;
    vector_for_each (item, &image->tasks) {
        struct task *task = *item;
        if (task->has_ring || task->start_ticks > ring->start_ticks ||
            (task->end_ticks && task->end_ticks < ring->start_ticks) ||
            (task->tid == image->pid) != (ring->tid == ring->pid))
            continue;
        if (!task->own_tid && !proc_read_status(task->tid, "NSpid", &task->own_tid))
            task->own_tid = TID_UNKNOWN;
        if (task->own_tid == ring->tid)
            search->found = task;
        else if (task->own_tid == TID_UNKNOWN && !search->guess && !strcmp(task->name, ring->name))
            search->guess = task;
    }
}

struct image *image_that_writes(struct census *census, const struct ring *ring)
{
    struct image *same = census_image_at(census, ring->pid, ring->start_ticks);
    if (same && !same->serial)
        return same;
    struct search search = { .ring = ring };
    vector_for_each (image, &census->images)
        if (!(*image)->serial && (*image)->exec_ticks <= ring->start_ticks)
            search_image(&search, *image);
    const struct task *task = search.found ? search.found : search.guess;
    return task ? task->image : NULL;
}

struct task *task_that_writes(struct census *census, const struct ring *ring)
{
    struct task *same = census_task(census, ring->tid);
    if (same && same->image->serial == ring->process_serial && same->image->pid == ring->pid &&
        same->start_ticks <= ring->start_ticks)
        return same->has_ring ? NULL : same;
    struct search search = { .ring = ring };
    vector_for_each (image, &census->images)
        if ((*image)->serial && (*image)->serial == ring->process_serial)
            search_image(&search, *image);
    return search.found ? search.found : search.guess;
}
