#include "plugins/device/flusher.h"

#include "plugins/names.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum {
    INTERVAL_NS = 100 * 1000 * 1000
};

// It checks for errors, since a signal handler may call exit() in the middle of a collection.
static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static void (*_Atomic collector)(bool may_be_thorough); // NULL before the start and after the end
static _Atomic bool has_started;

// The mutex is held. Returns whether there will be more.
static bool collect_and_unlock(bool may_be_thorough, bool is_last)
{
    if (collector)
        collector(may_be_thorough);
    if (is_last)
        collector = NULL;
    bool is_going = collector;
    pthread_mutex_unlock(&mutex);
    return is_going;
}

static void *run(void *name)
{
    pthread_setname_np(pthread_self(), name);
    do {
        nanosleep(&(struct timespec){ .tv_nsec = INTERVAL_NS }, NULL);
        pthread_mutex_lock(&mutex);
    } while (collect_and_unlock(true, false));
    return NULL;
}

// The child has no such thread, and its parent's work is not its to report.
static void forget_after_fork(void)
{
    mutex = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    collector = NULL;
    has_started = false;
}

void flusher_start(const char *thread_name, void (*collect)(bool may_be_thorough))
{
    if (has_started || atomic_exchange(&has_started, true))
        return;
    collector = collect;
    pthread_atfork(NULL, NULL, forget_after_fork);
    // The thread inherits the mask, and so never takes one of the program's signals.
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, (void *)thread_name))
        host->notice("GPU work may be lost if the program is killed: no thread could be started");
    else
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void flusher_try(void)
{
    if (!pthread_mutex_trylock(&mutex))
        collect_and_unlock(false, false);
}

void flusher_end(void)
{
    has_started = true;
    if (!pthread_mutex_lock(&mutex))
        collect_and_unlock(true, true);
}
