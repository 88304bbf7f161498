#include "plugins/opencl/collector.h"

#include "plugins/names.h"
#include "plugins/opencl/devices.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum {
    INTERVAL_NS = 100 * 1000 * 1000
};

static profiling_function *get_time;
static struct command *_Atomic incoming; // newest first
// Guards the queues' lists. A wait only tries it, since the driver's callbacks may wait too.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool has_started;
static bool has_ended;

void collector_add(const struct command *command)
{
    struct command *copy = malloc(sizeof(*copy));
    if (!copy) {
        driver.clReleaseEvent(command->event);
        host->lost(1);
        return;
    }
    *copy = *command;
    copy->next = incoming;
    while (!atomic_compare_exchange_weak(&incoming, &copy->next, copy))
        continue;
}

static void append(struct command *command)
{
    struct queue *queue = command->queue;
    command->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = command;
    queue->last = command;
}

static void sort_incoming(void)
{
    struct command *oldest = NULL;
    for (struct command *command = atomic_exchange(&incoming, NULL), *next; command;
         command = next) {
        next = command->next;
        command->next = oldest;
        oldest = command;
    }
    for (struct command *next; oldest; oldest = next) {
        next = oldest->next;
        append(oldest);
    }
}

static cl_ulong time_of(const struct command *command, cl_profiling_info moment)
{
    cl_ulong ns = 0;
    return get_time(command->event, moment, sizeof(ns), &ns, NULL) == CL_SUCCESS ? ns : 0;
}

// Frees the command if it has finished or failed.
static bool report(struct command *command)
{
    cl_int status = CL_INVALID_EVENT;
    driver.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
                          &status, NULL);
    if (status > CL_COMPLETE)
        return false;
    cl_ulong queued_ns = status == CL_COMPLETE ? time_of(command, CL_PROFILING_COMMAND_QUEUED) : 0;
    if (queued_ns) {
        device_fit_clock(command->queue->device, queued_ns, command->before_ns, command->after_ns);
        command->work.start_ticks = time_of(command, CL_PROFILING_COMMAND_START);
        command->work.end_ticks = time_of(command, CL_PROFILING_COMMAND_END);
    }
    host->work(&command->work);
    driver.clReleaseEvent(command->event);
    free(command);
    return true;
}

// To look past an unfinished command costs as much as the queue is long.
static void collect(bool looks_past_unfinished)
{
    sort_incoming();
    for (struct queue *queue = queues_newest(); queue; queue = queue->older) {
        struct command *rest = queue->first, *last = queue->last;
        queue->first = NULL;
        for (struct command *next; rest; rest = next) {
            next = rest->next;
            if (report(rest))
                continue;
            if (!looks_past_unfinished || !queue->is_out_of_order) {
                queue->first = rest;
                queue->last = last;
                break;
            }
            append(rest);
        }
    }
}

void collector_collect(void)
{
    if (pthread_mutex_trylock(&mutex))
        return;
    if (!has_ended)
        collect(false);
    pthread_mutex_unlock(&mutex);
}

static void *collect_periodically(void *unused)
{
    pthread_setname_np(pthread_self(), "ticktrail-cl");
    for (bool is_going = true; is_going;) {
        nanosleep(&(struct timespec){ .tv_nsec = INTERVAL_NS }, NULL);
        pthread_mutex_lock(&mutex);
        if ((is_going = !has_ended))
            collect(true);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

// It runs before the driver's own destructors, which were registered earlier.
static void collect_at_exit(void)
{
    pthread_mutex_lock(&mutex);
    if (!has_ended)
        collect(true);
    has_ended = true;
    pthread_mutex_unlock(&mutex);
}

void collector_start(void)
{
    if (atomic_exchange(&has_started, true))
        return;
    // The thread inherits the mask, and so never takes one of the program's signals.
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pthread_t thread;
    if (pthread_create(&thread, NULL, collect_periodically, NULL))
        host->notice(
            "OpenCL work may be lost if the program is killed: no thread could be started");
    else
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    atexit(collect_at_exit);
}

// The parent's commands are its own to report.
static void forget_after_fork(void)
{
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    has_started = false;
    incoming = NULL;
    for (struct queue *queue = queues_newest(); queue; queue = queue->older)
        queue->first = NULL;
}

void collector_init(profiling_function *get_profiling_info)
{
    get_time = get_profiling_info;
    pthread_atfork(NULL, NULL, forget_after_fork);
}
