#include "record/sampling/census.h"

#include "record/host_clock.h"
#include "record/process.h"

#include <stdio.h>

enum {
    // A child with no ring that execs sooner than this was only a way to start that program.
    LAUNCH_NS = 1000 * 1000 * 1000
};

static void *find(const struct map *map, uint32_t number)
{
    const struct map_entry *entry = map_find(map, (uint64_t)number + 1);
    return entry ? entry->pointer : NULL;
}

static void remove_if_latest(struct map *map, uint32_t number, const void *item)
{
    if (find(map, number) == item)
        map_remove(map, map_find(map, (uint64_t)number + 1));
}

struct task *census_task(const struct census *census, uint32_t tid)
{
    return find(&census->tasks_by_tid, tid);
}

struct image *census_image_at(const struct census *census, uint32_t pid, uint64_t ticks)
{
    struct image *image = find(&census->images_by_pid, pid);
    while (image && (image->start_ticks > ticks || image->exec_ticks > ticks))
        image = image->previous;
    return image && (!image->end_ticks || image->end_ticks >= ticks) ? image : NULL;
}

struct process *census_process_of(const struct census *census, const struct image *image)
{
    const struct map_entry *entry = map_find(&census->recorder->processes_by_serial, image->serial);
    return entry ? entry->pointer : NULL;
}

static void describe_image(struct census *census, struct image *image)
{
    image->is_described = true;
    if (image->serial)
        return;
    if (!image->command && !image->end_ticks)
        image->command = proc_command(image->pid);
    sink_entry(
        census->recorder->sink,
        &(struct entry){ .type = ENTRY_PROCESS,
                         .id = image->id,
                         .process = { .name = image->name,
                                      .command = image->command ? image->command : image->name,
                                      .start_ticks = image->start_ticks,
                                      .end_ticks = image->end_ticks,
                                      .pid = image->pid,
                                      .parent_pid = image->parent_pid,
                                      .untraced = census->expects_rings } });
}

uint32_t census_task_id(struct census *census, struct task *task)
{
    struct image *image = task->image;
    if (!image->is_described)
        describe_image(census, image);
    if (task->is_described)
        return task->id;
    task->is_described = task->was_ever_described = true;
    const struct process *process = census_process_of(census, image);
    const char *given = process ? find(&process->thread_names, task->tid) : NULL;
    sink_entry(census->recorder->sink,
               &(struct entry){ .type = ENTRY_THREAD,
                                .id = task->id,
                                .thread = { given ? given : task->name, task->start_ticks,
                                            image->id, task->tid } });
    return task->id;
}

void census_end_task(struct census *census, struct task *task, uint64_t ticks)
{
    if (!task || task->end_ticks)
        return;
    task->end_ticks = ticks;
    task->image->live_tasks--;
    census->live_tasks--;
    *vector_push(&census->just_ended) = task;
}

void census_end_image(struct census *census, struct image *image, uint64_t ticks)
{
    if (!image || image->end_ticks)
        return;
    vector_for_each (task, &image->tasks)
        census_end_task(census, *task, ticks);
    image->end_ticks = ticks;
    if (image->is_described)
        describe_image(census, image);
}

struct image *census_add_image(struct census *census, uint32_t pid, uint32_t parent_pid,
                               const char *name, uint64_t ticks)
{
    struct image *image = xcalloc(1, sizeof(*image));
    *image = (struct image){ .id = census->recorder->process_count++,
                             .pid = pid,
                             .parent_pid = parent_pid,
                             .name = xstrdup(name),
                             .start_ticks = ticks,
                             .previous = find(&census->images_by_pid, pid) };
    census_end_image(census, image->previous, ticks);
    map_insert(&census->images_by_pid, (uint64_t)pid + 1)->pointer = image;
    *vector_push(&census->images) = image;
    return image;
}

void census_rename_task(struct task *task, const char *name)
{
    task->is_described &= !strcmp(task->name, name);
    snprintf(task->name, sizeof(task->name), "%s", name);
}

struct task *census_add_task(struct census *census, struct image *image, uint32_t tid,
                             const char *name, uint64_t ticks)
{
    census_end_task(census, census_task(census, tid), ticks);
    struct task *task = xcalloc(1, sizeof(*task));
    *task = (struct task){
        .image = image,
        .id = census->recorder->thread_count++,
        .tid = tid,
        .start_ticks = ticks,
        .time = { .start_ticks = ticks, .since_ticks = ticks, .credited_ticks = ticks }
    };
    census_rename_task(task, name);
    map_insert(&census->tasks_by_tid, (uint64_t)tid + 1)->pointer = task;
    *vector_push(&image->tasks) = task;
    image->live_tasks++;
    census->live_tasks++;
    return task;
}

static struct image *live_image(const struct census *census, uint32_t pid)
{
    struct image *image = find(&census->images_by_pid, pid);
    return image && !image->end_ticks ? image : NULL;
}

// For a thread whose beginning was among lost records.
static struct task *add_stranger(struct census *census, uint32_t pid, uint32_t tid, uint64_t ticks)
{
    struct proc_thread now;
    if (!proc_read_thread(pid, tid, &now))
        return NULL;
    struct image *image = live_image(census, pid);
    if (!image) {
        image = census_add_image(census, pid, now.parent_pid, now.name, ticks);
        code_map_read(&image->code, pid);
    }
    return census_add_task(census, image, tid, now.name, ticks);
}

static struct task *take_fork(struct census *census, const struct sighting *fork, uint64_t ticks)
{
    const struct task *creator = census_task(census, fork->parent.tid);
    struct image *image = live_image(census, fork->parent.pid);
    if (!creator || !image)
        return add_stranger(census, fork->pid, fork->tid, ticks);
    if (fork->pid != fork->parent.pid) {
        struct image *parent = image;
        image = census_add_image(census, fork->pid, parent->pid, creator->name, ticks);
        image->parent = parent;
    }
    return census_add_task(census, image, fork->tid, creator->name, ticks);
}

static void rename_image(struct image *image, const char *name, const char *command)
{
    free(image->name);
    free(image->command);
    image->name = xstrdup(name);
    image->command = command ? xstrdup(command) : NULL;
    image->is_described = false;
}

static struct task *take_exec(struct census *census, const struct sighting *exec, uint64_t ticks)
{
    struct image *image = live_image(census, exec->pid);
    struct task *task = census_task(census, exec->tid);
    if (image && !image->serial && !image->exec_ticks && task && !task->end_ticks &&
        ticks - image->start_ticks < host_clock_ticks_in(LAUNCH_NS)) {
        rename_image(image, exec->name, NULL);
        census_rename_task(task, exec->name);
    } else {
        struct proc_thread now = { .parent_pid = image ? image->parent_pid : 0 };
        if (!image)
            proc_read_thread(exec->pid, exec->tid, &now);
        image = census_add_image(census, exec->pid, now.parent_pid, exec->name, ticks);
        task = census_add_task(census, image, exec->tid, exec->name, ticks);
    }
    image->exec_ticks = ticks;
    return task;
}

struct task *census_take(struct census *census, const struct sighting *sighting, uint64_t ticks)
{
    if (sighting->kind == SIGHTING_LOSS)
        return NULL;
    if (sighting->kind == SIGHTING_FORK)
        return take_fork(census, sighting, ticks);
    if (sighting->kind == SIGHTING_EXEC)
        return take_exec(census, sighting, ticks);
    struct task *task = census_task(census, sighting->tid);
    if (!task)
        task = add_stranger(census, sighting->pid, sighting->tid, ticks);
    if (!task || task->end_ticks)
        return NULL;
    if (sighting->kind == SIGHTING_NAME)
        census_rename_task(task, sighting->name);
    if (sighting->kind == SIGHTING_EXIT) {
        census_end_task(census, task, ticks);
        if (!task->image->live_tasks)
            census_end_image(census, task->image, ticks);
    }
    return task;
}

static struct image *image_of_exec(const struct census *census, const struct exec *exec)
{
    struct image *first = NULL;
    for (struct image *image = find(&census->images_by_pid, exec->pid); image;
         image = image->previous)
        if (image->exec_ticks >= exec->ticks)
            first = image;
    if (exec->pid)
        return first;
    vector_for_each (item, &census->images) {
        struct image *child = *item;
        if (child->parent_pid == exec->parent_pid && child->exec_ticks >= exec->ticks &&
            !child->serial && !child->is_named && !strcmp(child->name, exec->name))
            return child;
    }
    return NULL;
}

bool census_name_program(struct census *census, const struct exec *exec)
{
    struct image *image = image_of_exec(census, exec);
    if (!image || image->serial)
        return false;
    image->is_named = true;
    rename_image(image, exec->name, exec->command);
    describe_image(census, image);
    return true;
}

static void forget_tasks(struct census *census, struct image *image, uint64_t before_ticks)
{
    size_t kept = 0;
    vector_for_each (item, &image->tasks) {
        struct task *task = *item;
        if (!task->end_ticks || task->end_ticks >= before_ticks) {
            image->tasks.items[kept++] = task;
            continue;
        }
        // Not sooner, since its ring is drained after its end.
        if (task->was_ever_described)
            sink_end_thread(census->recorder->sink, task->id, task->end_ticks);
        remove_if_latest(&census->tasks_by_tid, task->tid, task);
        free(task);
    }
    image->tasks.count = kept;
}

static void destroy_image(struct image *image)
{
    vector_for_each (task, &image->tasks)
        free(*task);
    vector_deinit(&image->tasks);
    code_map_deinit(&image->code);
    free(image->name);
    free(image->command);
    free(image);
}

// Until the recorder has given up on its ring, it may yet be named.
static bool is_awaited(const struct census *census, const struct image *image)
{
    const struct map_entry *entry = map_find(&census->recorder->execs.awaited, image->pid);
    return entry && ((const struct exec *)entry->pointer)->ticks <= image->exec_ticks;
}

void census_forget_before(struct census *census, uint64_t ticks)
{
    size_t kept = 0;
    vector_for_each (item, &census->images) {
        struct image *image = *item;
        forget_tasks(census, image, ticks);
        if (!image->end_ticks || image->end_ticks >= ticks || image->tasks.count ||
            is_awaited(census, image)) {
            census->images.items[kept++] = image;
            continue;
        }
        for (struct image *later = find(&census->images_by_pid, image->pid); later;
             later = later->previous)
            if (later->previous == image)
                later->previous = image->previous;
        if (find(&census->images_by_pid, image->pid) == image && image->previous)
            map_insert(&census->images_by_pid, (uint64_t)image->pid + 1)->pointer = image->previous;
        remove_if_latest(&census->images_by_pid, image->pid, image);
        destroy_image(image);
    }
    census->images.count = kept;
}

void census_deinit(struct census *census)
{
    vector_for_each (image, &census->images)
        destroy_image(*image);
    vector_deinit(&census->images);
    vector_deinit(&census->just_ended);
    map_deinit(&census->images_by_pid);
    map_deinit(&census->tasks_by_tid);
}
