#include "plugins/counters/captures.h"

#include <pthread.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 2000 // the thread that captures may be waiting for this one
};

struct capture {
    struct capture *next;
    CUcontext context;
    CUstream stream;
    pthread_t thread;
    bool is_waited_out; // for another thread, in vain
    bool is_at_risk;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct capture *captures;

void captures_add(CUcontext context, CUstream stream)
{
    struct capture *capture = library_allocated(malloc(sizeof(*capture)));
    if (!capture)
        return;
    pthread_mutex_lock(&mutex);
    *capture = (struct capture){
        .next = captures, .context = context, .stream = stream, .thread = pthread_self()
    };
    captures = capture;
    pthread_mutex_unlock(&mutex);
}

static void drop(struct capture **link)
{
    struct capture *capture = *link;
    *link = capture->next;
    free(capture);
}

static bool is_own(const struct capture *capture)
{
    return pthread_equal(capture->thread, pthread_self());
}

void captures_remove(CUstream stream, CUresult result)
{
    pthread_mutex_lock(&mutex);
    struct capture **link = &captures;
    // That handle names another stream in each thread.
    while (*link &&
           ((*link)->stream != stream || (stream == CU_STREAM_PER_THREAD && !is_own(*link))))
        link = &(*link)->next;
    bool is_at_risk = *link && (*link)->is_at_risk;
    if (*link)
        drop(link);
    pthread_mutex_unlock(&mutex);
    if (is_at_risk && result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
        inspect_notice("a graph's capture failed, probably because CUPTI rewrote a kernel that ran "
                       "outside it meanwhile. --stalls rewrites none");
}

void captures_forget(CUcontext context)
{
    pthread_mutex_lock(&mutex);
    for (struct capture **link = &captures; *link;) {
        if ((*link)->context == context)
            drop(link);
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&mutex);
}

bool captures_are_open(void)
{
    pthread_mutex_lock(&mutex);
    bool are_open = captures != NULL;
    pthread_mutex_unlock(&mutex);
    return are_open;
}

// If not, the caller's launch goes ahead amid any that are open.
static bool should_wait(bool is_late, bool rewrites)
{
    pthread_mutex_lock(&mutex);
    bool should = captures && !is_late;
    for (const struct capture *capture = captures; capture; capture = capture->next)
        should &= !is_own(capture) && !capture->is_waited_out;
    for (struct capture *capture = captures; capture && !should; capture = capture->next) {
        capture->is_waited_out |= is_late;
        capture->is_at_risk |= rewrites;
    }
    pthread_mutex_unlock(&mutex);
    return should;
}

void captures_wait(struct context *context)
{
    for (int ms = 0; should_wait(ms == PATIENCE_MS, contexts_rewrites_all(context)); ms++) {
        contexts_unlock(context);
        usleep(1000);
        contexts_relock(context);
    }
}
