#include "record/sampling/attach.h"

#include "base/units.h"
#include "record/host_clock.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_PASSES = 8
};

struct error *attach_check(uint32_t pid)
{
    int64_t owner;
    int64_t memory_kb;
    if (!proc_read_status(pid, "Tgid", &owner))
        return process_exists(pid)
                   ? error_create("cannot sample process %u: /proc does not show it to you", pid)
                   : error_create("there is no process %u", pid);
    if (owner != pid)
        return error_create("%u is a thread. Its process is --pid %u", pid, (uint32_t)owner);
    if (owner == getpid())
        return error_create("process %u is this ticktrail itself", pid);
    if (!proc_is_running(pid))
        return error_create("process %u has already ended", pid);
    struct proc_thread first;
    if (proc_read_thread(pid, pid, &first) && !proc_read_status(pid, "VmSize", &memory_kb))
        return error_create("process %u is a kernel thread, and runs no program", pid);
    return NULL;
}

static struct error *failure(uint32_t pid, int cause, size_t descriptors)
{
    if (cause == EACCES || cause == EPERM)
        return error_create("not allowed to sample process %u: it is another user's, is setuid, or "
                            "has made itself undumpable. Try as root",
                            pid);
    if (cause == EMFILE)
        return error_create("sampling process %u takes %s descriptors, one for each thread on each "
                            "CPU. Raise ulimit -Hn",
                            pid, format_count(descriptors).text);
    return error_from_errno(cause, "cannot sample process %u", pid);
}

struct error *attach_to(uint32_t pid, struct perf_events *events, struct perf_queue *queue,
                        struct attachment *ret)
{
    ret->pid = pid;
    struct map seen = { 0 };
    tid_list tids = { 0 };
    int cause = 0;
    // A new thread inherits its creator's events, unless we had yet to reach its creator.
    size_t count_before = SIZE_MAX;
    for (int pass = 0; !cause && pass < MAX_PASSES && ret->threads.count != count_before; pass++) {
        count_before = ret->threads.count;
        proc_list_threads(pid, &tids);
        for (size_t i = 0; !cause && i < tids.count; i++) {
            struct attached_thread thread = { .tid = tids.items[i] };
            if (map_insert(&seen, thread.tid)->value++ ||
                (pass && perf_queue_has_fork(queue, thread.tid)))
                continue;
            cause = perf_events_attach(events, thread.tid);
            thread.ticks = host_clock_ticks();
            // Afterwards, so that any change to its state comes as a record.
            if (!cause && proc_read_thread(pid, thread.tid, &thread.was))
                *vector_push(&ret->threads) = thread;
            cause = cause == ESRCH ? 0 : cause;
        }
    }
    size_t descriptors = tids.count * events->rings.count;
    vector_deinit(&tids);
    map_deinit(&seen);
    if (cause)
        return failure(pid, cause, descriptors);
    return ret->threads.count ? NULL : error_create("process %u has already ended", pid);
}

void attachment_enter(const struct attachment *attachment, struct census *census)
{
    const struct attached_thread *first = attachment->threads.items;
    struct image *image = census_add_image(census, attachment->pid, first->was.parent_pid,
                                           first->was.name, first->ticks);
    image->exec_ticks = image->start_ticks;
    image->command = proc_command(image->pid);
    code_map_read(&image->code, image->pid);
    vector_for_each (thread, &attachment->threads) {
        struct task *task =
            census_add_task(census, image, thread->tid, thread->was.name, thread->ticks);
        task->time.state = thread->was.state == 'R' ? TASK_RUNNING : TASK_BLOCKED;
    }
    say("sampling %s (pid %u) until it ends, or until Ctrl-C", image->name, image->pid);
}
