#include "plugins/counters/contexts.h"

#include <pthread.h>
#include <signal.h>

struct context {
    struct context *next;
    CUcontext handle;
    pthread_mutex_t mutex;
    uint32_t device;
    void *state; // the collector's, from the first use on
    bool has_failed, rewrites_all;
};

static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts;

static const struct collector *collector(void)
{
    return inspect_settings.modes & INSPECT_STALLS ? &pc_sampling : &sass_metrics;
}

static struct context **find_link(CUcontext handle)
{
    struct context **link = &contexts;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

struct context *contexts_lock(CUcontext handle)
{
    if (!handle)
        return NULL;
    pthread_mutex_lock(&list_mutex);
    struct context **link = find_link(handle);
    if (!*link && (*link = library_allocated(malloc(sizeof(**link)))))
        **link = (struct context){ .handle = handle, .mutex = PTHREAD_MUTEX_INITIALIZER };
    struct context *context = *link;
    pthread_mutex_unlock(&list_mutex);
    if (context)
        pthread_mutex_lock(&context->mutex);
    return context;
}

void contexts_unlock(struct context *context)
{
    pthread_mutex_unlock(&context->mutex);
}

void contexts_relock(struct context *context)
{
    pthread_mutex_lock(&context->mutex);
}

// Runs one of the collector's functions, after creating its state if need be.
static bool take_step(struct context *context, bool (*step)(void *state))
{
    // Threads that CUPTI starts inherit the mask, and so never take the program's signals.
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    if (!context->state && CUPTI_CALL(GetDeviceId, context->handle, &context->device))
        context->state = collector()->create(context->handle, context->device);
    context->has_failed = !context->state || !step(context->state);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return !context->has_failed;
}

// A kernel's fault lasts as long as its context, so the program still gets the error.
static bool wait_until_idle(struct context *context)
{
    CUresult result = driver.CtxSynchronize();
    if (result) {
        inspect_notice("a kernel failed with CUDA error %d: its context gives no more counters",
                       (int)result);
        context->has_failed = true;
    }
    return !result;
}

void contexts_expect_graph(struct context *context, bool is_amid_capture)
{
    if (context->has_failed || context->rewrites_all || !collector()->expect_graph)
        return;
    if (is_amid_capture) {
        inspect_notice("a context's first graph was instantiated while another was being captured: "
                       "it gives no more counters");
        context->has_failed = true;
    } else {
        context->rewrites_all = take_step(context, collector()->expect_graph);
    }
}

bool contexts_rewrites_all(const struct context *context)
{
    return context->rewrites_all;
}

bool contexts_begin(struct context *context)
{
    return !context->has_failed && wait_until_idle(context) &&
           take_step(context, collector()->begin);
}

void contexts_end(struct context *context, struct kernel_launch *launches, size_t count)
{
    if (!wait_until_idle(context))
        return;
    struct tally tally = { 0 };
    context->has_failed = !collector()->end(context->state, &tally);
    for (size_t i = 0; i < count; i++)
        launches[i].launch.device = context->device;
    if (count && !context->has_failed)
        tally_emit(&tally, collector()->kind, launches, count);
    tally_deinit(&tally);
}

void contexts_destroy(CUcontext handle)
{
    pthread_mutex_lock(&list_mutex);
    struct context **link = find_link(handle), *context = *link;
    if (context)
        *link = context->next;
    pthread_mutex_unlock(&list_mutex);
    if (context && context->state)
        collector()->destroy(context->state);
    free(context);
}
