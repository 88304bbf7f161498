#include "plugins/opencl/collector.h"

#include "plugins/device/flusher.h"
#include "plugins/names.h"
#include "plugins/opencl/devices.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static profiling_function *get_time;
static struct command *_Atomic incoming; // newest first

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

// The parent's commands are its own to report.
static void forget_after_fork(void)
{
    incoming = NULL;
    for (struct queue *queue = queues_newest(); queue; queue = queue->older)
        queue->first = NULL;
}

static void arrange_the_end(void)
{
    pthread_atfork(NULL, NULL, forget_after_fork);
    // It runs before the driver's own destructors, which were registered earlier.
    atexit(flusher_end);
}

void collector_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, arrange_the_end);
    flusher_start("ticktrail-cl", collect);
}

void collector_init(profiling_function *get_profiling_info)
{
    get_time = get_profiling_info;
}
