// OpenMP's regions, tasks and waits, from a runtime that has the tool interface OMPT.
#include "plugins/name_table.h"
#include "plugins/names.h"
#include "plugins/openmp/frames.h"
#include "plugins/segment.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Empty if the runtime is linked into the program.
static struct segment runtime_code;

static plugin_name make_name(struct name_key key)
{
    return host->name_of_code(key.kind, key.address);
}

static struct region *current_region(void)
{
    const struct frame *top = frames_top();
    return top ? top->region : NULL;
}

// The runtime gives no code for the barrier that ends a worker's region, and its own code if the
// program made a tail call. The enclosing region is then the best that is known.
static const void *known_code(const void *code)
{
    bool is_known = code && (uintptr_t)code - runtime_code.start >= runtime_code.size_bytes;
    const struct region *region = is_known ? NULL : current_region();
    return region ? region->code : code;
}

static plugin_name name_at(const char *kind, const void *code)
{
    return name_table_get((struct name_key){ kind, known_code(code), "" }, make_name);
}

static void on_parallel_begin(union openmp_data *task, const void *task_frame,
                              union openmp_data *parallel, unsigned requested, int flags,
                              const void *code)
{
    (void)task, (void)task_frame, (void)requested;
    code = known_code(code);
    int saved_errno = errno;
    struct region *region = malloc(sizeof(*region));
    errno = saved_errno;
    if (region)
        *region = (struct region){ code, name_at("omp worker", code), .users = 1 };
    parallel->pointer = region;
    frames_begin((struct frame){ FRAME_REGION, .region = region },
                 name_at(flags & OPENMP_PARALLEL_IS_LEAGUE ? "omp teams" : "omp parallel", code));
}

static void on_parallel_end(union openmp_data *parallel, union openmp_data *task, int flags,
                            const void *code)
{
    (void)parallel, (void)task, (void)flags, (void)code;
    frames_end(FRAME_REGION);
}

static void on_implicit_task(int endpoint, union openmp_data *parallel, union openmp_data *task,
                             unsigned team_size, unsigned index, int flags)
{
    (void)task, (void)team_size, (void)flags;
    const struct frame *top = frames_top();
    if (endpoint == OPENMP_SCOPE_BEGIN) {
        struct region *region = index && parallel ? parallel->pointer : NULL;
        if (!region)
            return;
        region->users++;
        frames_begin((struct frame){ FRAME_WORKER, .region = region }, region->worker_name);
    } else if (top && top->kind == FRAME_WORKER) {
        frames_end(FRAME_WORKER);
    } else if (top && top->kind == FRAME_REGION && top->region && top->region->users > 1) {
        // Not at the region's end, by when another team may have taken its workers.
        atomic_store_explicit(&top->region->end_ticks, host->ticks(), memory_order_release);
    }
}

static void on_wait(enum openmp_wait kind, int endpoint, union openmp_data *parallel,
                    union openmp_data *task, const void *code)
{
    (void)parallel, (void)task;
    const char *text = kind == OPENMP_TASKWAIT    ? "omp taskwait"
                       : kind == OPENMP_TASKGROUP ? "omp taskgroup wait"
                                                  : "omp barrier wait";
    if (endpoint & OPENMP_SCOPE_BEGIN)
        frames_begin((struct frame){ FRAME_WAIT, .region = current_region() }, name_at(text, code));
    if (endpoint & OPENMP_SCOPE_END)
        frames_end(FRAME_WAIT);
}

// A task's word is the code that created it, and this once it has run.
#define HAS_STARTED (1ULL << 63)

static void on_task_create(union openmp_data *parent, const void *parent_frame,
                           union openmp_data *task, int flags, int has_dependences,
                           const void *code)
{
    (void)parent, (void)parent_frame, (void)has_dependences;
    if (flags & OPENMP_TASK_IS_EXPLICIT)
        task->value = (uintptr_t)code;
}

static void begin_task(union openmp_data *task, const union openmp_data *interrupts)
{
    plugin_name name = name_at(task->value & HAS_STARTED ? "omp task resumed" : "omp task",
                               (const void *)(task->value & ~HAS_STARTED));
    task->value |= HAS_STARTED;
    frames_begin((struct frame){ FRAME_TASK, current_region(), task, interrupts }, name);
}

// An untied task runs in parts, on any threads. Each is a call of its own.
static void on_task_schedule(union openmp_data *prior, enum openmp_task_status status,
                             union openmp_data *next)
{
    const struct frame *top = frames_top();
    bool is_in_task = top && top->kind == FRAME_TASK;
    bool is_in_prior = is_in_task && top->task == prior;
    if (status == OPENMP_TASK_COMPLETE || status == OPENMP_TASK_CANCEL ||
        status == OPENMP_TASK_DETACH) {
        if (is_in_prior)
            frames_end(FRAME_TASK);
    } else if (next && (status == OPENMP_TASK_SWITCH || status == OPENMP_TASK_YIELD)) {
        bool is_suspended = is_in_prior && top->interrupts == next;
        // If its last part ends before the previous one has returned, only that one's thread hears.
        bool has_ended_unheard = is_in_task && !is_in_prior && top->interrupts == prior;
        if (is_suspended || has_ended_unheard)
            frames_end(FRAME_TASK);
        if (!is_suspended)
            begin_task(next, prior);
    }
}

static void on_thread_end(union openmp_data *thread)
{
    (void)thread;
    frames_deinit();
}

static int initialize(openmp_lookup *lookup, int device, union openmp_data *data)
{
    (void)device, (void)data;
    static const openmp_function callbacks[] = {
        [OPENMP_THREAD_END] = (openmp_function)on_thread_end,
        [OPENMP_PARALLEL_BEGIN] = (openmp_function)on_parallel_begin,
        [OPENMP_PARALLEL_END] = (openmp_function)on_parallel_end,
        [OPENMP_TASK_CREATE] = (openmp_function)on_task_create,
        [OPENMP_TASK_SCHEDULE] = (openmp_function)on_task_schedule,
        [OPENMP_IMPLICIT_TASK] = (openmp_function)on_implicit_task,
        [OPENMP_SYNC_REGION_WAIT] = (openmp_function)on_wait,
    };
    struct segment code = segment_at(lookup);
    if (strstr(basename(code.module), "omp"))
        runtime_code = code;
    openmp_set_callback *set = (openmp_set_callback *)lookup("ompt_set_callback");
    bool has_all = set;
    for (size_t event = 0; set && event < sizeof(callbacks) / sizeof(*callbacks); event++)
        if (callbacks[event] && set(event, callbacks[event]) != OPENMP_SET_ALWAYS)
            has_all = false;
    if (!has_all)
        host->notice("this OpenMP runtime does not report every region, task and wait");
    return set != NULL;
}

static void finalize(union openmp_data *data)
{
    (void)data;
}

__attribute__((visibility("default"))) struct openmp_tool *ompt_start_tool(unsigned version,
                                                                           const char *runtime)
{
    (void)version, (void)runtime;
    static struct openmp_tool tool = { initialize, finalize, { 0 } };
    if (!names_init())
        return NULL;
    // LLVM's runtime loads Archer unless there is another tool. Without it, races are made up.
    if (dlsym(RTLD_DEFAULT, "__tsan_init")) {
        host->notice("OpenMP regions are not recorded: ThreadSanitizer needs the tool interface");
        return NULL;
    }
    dlerror(); // or the program would get that failure as its own
    return &tool;
}
