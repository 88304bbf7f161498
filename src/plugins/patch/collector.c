#include "plugins/patch/collector.h"

#include <pthread.h>
#include <time.h>

enum {
    POLL_NS = 1000 * 1000,
    GRACE_NS = 1000 * 1000 * 1000,
    // A collector that takes longer is stuck behind the driver's lock, or a stopped recorder.
    PATIENCE_SECONDS = 10,
};

struct launch {
    struct patch_launch public;
    struct launch *next;          // of the context's unfinished ones
    struct launch *next_in_graph; // which has no flag, and ends with this one
};

struct context {
    struct patch_context public;
    struct context *next;
    volatile uint32_t *has_ended; // pinned; the device sets one for each slot
    Sanitizer_StreamHandle own_stream;
    struct launch *running; // only for the collector

    // Under the mutex.
    struct launch *submitted, **submitted_end;
    uint64_t closing_since_ns;
    bool is_closed;
    uint32_t next_slot, launch_count;
    bool is_slot_taken[PATCH_MAX_LAUNCHES];
};

static const struct patch_mode *mode;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work, has_passed;
static struct context *contexts; // the open ones; only the collector takes one out
static uint64_t passes_begun, passes_done, passes_wanted, launch_count;
static __thread struct launch *begun, *last_begun;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// False if the time came first.
static bool wait_until(pthread_cond_t *condition, uint64_t deadline_ns)
{
    struct timespec deadline = { (time_t)(deadline_ns / 1000000000), deadline_ns % 1000000000 };
    return !pthread_cond_timedwait(condition, &mutex, &deadline);
}

static void finish(struct context *context, struct launch *launch, bool has_ended)
{
    for (struct launch *next; launch; launch = next) {
        next = launch->next_in_graph;
        if (mode->finish)
            mode->finish(&launch->public, has_ended);
        pthread_mutex_lock(&mutex);
        context->is_slot_taken[launch->public.slot] = false;
        context->launch_count--;
        launch_count--;
        pthread_mutex_unlock(&mutex);
        free(launch);
    }
}

// `submitted` goes after those that were running. Returns whether the mode is busy.
static bool collect(struct context *context, struct launch *submitted, bool is_urgent,
                    bool is_giving_up)
{
    bool is_busy = mode->poll && mode->poll(&context->public, is_urgent);
    struct launch **link = &context->running;
    while (*link)
        link = &(*link)->next;
    *link = submitted;
    for (link = &context->running; *link;) {
        struct launch *launch = *link;
        bool has_ended = context->has_ended[launch->public.slot];
        if (has_ended || is_giving_up) {
            *link = launch->next;
            finish(context, launch, has_ended);
        } else {
            link = &launch->next;
        }
    }
    return is_busy;
}

static void unlist(struct context *context)
{
    struct context **link = &contexts;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    launch_count -= context->launch_count;
    context->is_closed = true;
}

// The mutex is held, and let go for the mode's work.
static bool pass_over(struct context *context)
{
    if (!context->launch_count && !context->closing_since_ns)
        return false;
    struct launch *submitted = context->submitted;
    context->submitted = NULL;
    context->submitted_end = &context->submitted;
    bool is_last = context->closing_since_ns &&
                   (!context->launch_count || now_ns() - context->closing_since_ns > GRACE_NS);
    bool is_urgent = passes_begun <= passes_wanted;
    pthread_mutex_unlock(&mutex);
    bool is_busy = collect(context, submitted, is_urgent, is_last);
    if (is_last && mode->close)
        mode->close(&context->public);
    pthread_mutex_lock(&mutex);
    if (is_last)
        unlist(context);
    return is_busy;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "ticktrail-patch");
    is_own_call = true;
    pthread_mutex_lock(&mutex);
    for (;;) {
        passes_begun++;
        bool is_busy = false;
        for (struct context *context = contexts; context; context = context->next)
            is_busy |= pass_over(context);
        passes_done++;
        pthread_cond_broadcast(&has_passed);
        if (is_busy || passes_done < passes_wanted)
            continue;
        bool is_closing = false;
        for (struct context *context = contexts; context; context = context->next)
            is_closing |= context->closing_since_ns != 0;
        if (launch_count || is_closing)
            wait_until(&has_work, now_ns() + POLL_NS);
        else
            pthread_cond_wait(&has_work, &mutex);
    }
    return unused;
}

bool collector_start(const struct patch_mode *chosen)
{
    mode = chosen;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&has_work, &monotonic);
    pthread_cond_init(&has_passed, &monotonic);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL)) {
        inspect_notice("kernels run uninspected: no thread could be started");
        return false;
    }
    pthread_detach(thread);
    return true;
}

struct patch_context *collector_open(CUcontext handle)
{
    void *flags;
    if (!sanitizer_check(sanitizer.AllocHost(handle, &flags, PATCH_MAX_LAUNCHES * sizeof(uint32_t)),
                         "sanitizerAllocHost"))
        return NULL;
    struct context *context = calloc(1, sizeof(*context));
    if (!context) {
        inspect_notice("kernels run uninspected: out of memory");
        return NULL;
    }
    context->public.handle = handle;
    context->has_ended = flags;
    context->submitted_end = &context->submitted;
    if (mode->open && !mode->open(&context->public)) {
        free(context);
        return NULL;
    }
    pthread_mutex_lock(&mutex);
    context->next = contexts;
    contexts = context;
    pthread_mutex_unlock(&mutex);
    return &context->public;
}

static void start_closing(struct context *context)
{
    if (!context->closing_since_ns)
        context->closing_since_ns = now_ns();
    pthread_cond_signal(&has_work);
}

void collector_close(struct patch_context *public)
{
    struct context *context = (struct context *)public;
    pthread_mutex_lock(&mutex);
    start_closing(context);
    // There is no giving up, since the driver is about to unmap what the collector reads.
    while (!context->is_closed)
        pthread_cond_wait(&has_passed, &mutex);
    pthread_mutex_unlock(&mutex);
}

void collector_close_all(void)
{
    uint64_t deadline_ns = now_ns() + PATIENCE_SECONDS * UINT64_C(1000000000);
    pthread_mutex_lock(&mutex);
    for (struct context *context = contexts; context; context = context->next)
        start_closing(context);
    while (contexts && wait_until(&has_passed, deadline_ns))
        continue;
    pthread_mutex_unlock(&mutex);
}

// Slots are taken in turn, so that they mostly sort as their launches do.
static bool take_slot(struct context *context, uint32_t *ret)
{
    if (context->launch_count == PATCH_MAX_LAUNCHES)
        return false;
    while (context->is_slot_taken[ *ret = context->next_slot++ % PATCH_MAX_LAUNCHES])
        continue;
    context->is_slot_taken[*ret] = true;
    context->has_ended[*ret] = 0;
    context->launch_count++;
    if (!launch_count++)
        pthread_cond_signal(&has_work);
    return true;
}

struct patch_launch *collector_begin(struct patch_kernel *kernel)
{
    struct context *context = (struct context *)kernel->context;
    struct launch *launch = calloc(1, sizeof(*launch));
    pthread_mutex_lock(&mutex);
    bool is_open = !context->closing_since_ns;
    bool has_slot = launch && is_open && take_slot(context, &launch->public.slot);
    pthread_mutex_unlock(&mutex);
    if (!has_slot) {
        host->lost(1);
        if (is_open)
            inspect_notice("some launches run uninspected: %d were already under way",
                           PATCH_MAX_LAUNCHES);
        else
            inspect_notice("some launches run uninspected: the program was already exiting");
        free(launch);
        return NULL;
    }
    launch->public.kernel = kernel;
    *(begun ? &last_begun->next_in_graph : &begun) = launch;
    last_begun = launch;
    return &launch->public;
}

// Takes those of the first one's context out of `begun`. A graph may span several.
static struct launch *take_begun(void)
{
    struct launch *first = begun, **same = &first->next_in_graph, **others = &begun;
    for (struct launch *launch = first->next_in_graph; launch; launch = launch->next_in_graph) {
        if (launch->public.kernel->context == first->public.kernel->context) {
            *same = launch;
            same = &launch->next_in_graph;
        } else {
            *others = launch;
            others = &launch->next_in_graph;
        }
    }
    *same = *others = NULL;
    return first;
}

void collector_submit(Sanitizer_StreamHandle stream)
{
    while (begun) {
        struct launch *launch = take_begun();
        struct context *context = (struct context *)launch->public.kernel->context;
        // If this fails, the launch is finished when its context closes.
        sanitizer.Memset((void *)&context->has_ended[launch->public.slot], 1, sizeof(uint32_t),
                         stream);
        pthread_mutex_lock(&mutex);
        *context->submitted_end = launch;
        context->submitted_end = &launch->next;
        pthread_mutex_unlock(&mutex);
    }
}

void collector_catch_up(void)
{
    uint64_t deadline_ns = now_ns() + PATIENCE_SECONDS * UINT64_C(1000000000);
    pthread_mutex_lock(&mutex);
    if (launch_count && mode->finish) {
        uint64_t wanted = passes_wanted = passes_begun + 1;
        pthread_cond_signal(&has_work);
        while (passes_done < wanted && wait_until(&has_passed, deadline_ns))
            continue;
    }
    pthread_mutex_unlock(&mutex);
}

static bool create_own_stream(struct context *context)
{
    // Otherwise a graph that the program is capturing would be spoiled by our copy.
    CUstreamCaptureMode relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUstream stream;
    return !driver.ThreadExchangeStreamCaptureMode(&relaxed) &&
           !driver.StreamCreate(&stream, CU_STREAM_NON_BLOCKING) &&
           !sanitizer.GetStreamHandle(context->public.handle, stream, &context->own_stream);
}

bool patch_read(struct patch_context *public, void *pinned, void *device, size_t size_bytes)
{
    struct context *context = (struct context *)public;
    return !driver.CtxSetCurrent(public->handle) &&
           (context->own_stream || create_own_stream(context)) &&
           !sanitizer.MemcpyDeviceToHost(pinned, device, size_bytes, context->own_stream);
}
