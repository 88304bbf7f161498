// The plugin's life: the CUDA driver starts it, a thread flushes it, and exit() ends it.
#include "plugins/cuda/buffers.h"
#include "plugins/cuda/calls.h"
#include "plugins/cuda/records.h"
#include "plugins/injected.h"
#include "plugins/names.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pid_t owner;
static pthread_mutex_t flush_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool ended;

static void *flush_periodically(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "ticktrail-cuda");
    for (bool going = true; going;) {
        nanosleep(&(struct timespec){ .tv_nsec = 1000000000 / FLUSHES_PER_SECOND }, NULL);
        pthread_mutex_lock(&flush_mutex);
        if (!ended && !host->recording()) {
            ended = true;
            cupti.EnableAllDomains(0, cupti.subscriber);
            records_disable();
        }
        going = !ended;
        if (going)
            buffers_flush_finished();
        pthread_mutex_unlock(&flush_mutex);
    }
    return NULL;
}

static void flush_at_exit(void)
{
    // A fork has a copy of the parent's records, and none of CUPTI's threads.
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&flush_mutex);
    ended = true;
    buffers_flush_all();
    pthread_mutex_unlock(&flush_mutex);
}

static void start_flushing(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, flush_periodically, NULL))
        host->notice("CUDA work may be lost if the program is killed: no thread could be started");
    else
        pthread_detach(thread);
    atexit(flush_at_exit);
}

void injection_start(void)
{
    if (!names_init() || !host->recording() || !library_open(calls_on_callback))
        return;
    owner = getpid();
    host->took_cupti();
    pthread_atfork(NULL, NULL, calls_abandon);
    calls_enable();
    if (!buffers_init())
        return;
    records_enable();
    start_flushing();
}
