// --hang's host side: gives each context a board, and sends what its watch finds.
#include "plugins/patch/fault_probe.h"
#include "plugins/patch/hang_watch.h"
#include "plugins/patch/mode.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOK_INTERVAL_NS = 50 * 1000 * 1000,
    WARPS_IN_RECORD = 1024,
};

struct watched {
    struct hang_table *table;
    struct hang_board *board;
    struct hang_watch *watch;
    const struct patch_launch *_Atomic launches[PATCH_MAX_LAUNCHES];

    // The collector's own.
    uint64_t looked_ns;
    bool has_faulted;
    const struct patch_launch *stalled; // whose warps are being sent, or NULL
    size_t warp_count;
    struct hang_warp warps[WARPS_IN_RECORD];
};

extern const unsigned char hang_patches_fatbin[];

static bool open_context(struct patch_context *context)
{
    char *memory;
    struct hang_board *board;
    size_t size = sizeof(struct hang_table) + HANG_TABLE_ALIGNMENT;
    if (!sanitizer_check(sanitizer.Alloc(context->handle, (void **)&memory, size),
                         "allocating device memory") ||
        !sanitizer_check(sanitizer.AllocHost(context->handle, (void **)&board, sizeof(*board)),
                         "allocating pinned memory"))
        return false;
    memset(board, 0, sizeof(*board));
    struct hang_table *table = (void *)(memory + -(uintptr_t)memory % HANG_TABLE_ALIGNMENT);
    SanitizerResult result = sanitizer.Memset(table, 0, sizeof(*table), NULL);
    if (!result)
        result = sanitizer.MemcpyHostToDeviceAsync(&table->board, &board, sizeof(void *), NULL);
    if (!sanitizer_check(result ? result : sanitizer.StreamSynchronize(NULL), "clearing memory"))
        return false;

    struct watched *watched = calloc(1, sizeof(*watched));
    uint64_t timeout_ns = settings_number(inspect_settings.text, "hang", 0);
    if (!watched || !(watched->watch = hang_watch_create(board, timeout_ns))) {
        free(watched);
        inspect_notice("kernels are not watched for hangs: out of memory");
        return false;
    }
    watched->table = table;
    watched->board = board;
    context->state = watched;
    return true;
}

static void *begin(struct patch_launch *launch)
{
    struct watched *watched = launch->kernel->context->state;
    watched->launches[launch->slot] = launch;
    return hang_argument(watched->table, launch->id);
}

static bool ends_process(const struct hang_finding *finding)
{
    return finding->verdict == HANG_STUCK && settings_number(inspect_settings.text, "hang-kill", 0);
}

static const struct patch_launch *find_launch(const struct watched *watched, uint32_t id)
{
    for (size_t slot = 0; slot < PATCH_MAX_LAUNCHES; slot++) {
        const struct patch_launch *launch = watched->launches[slot];
        if (launch && launch->id == id)
            return launch;
    }
    return NULL;
}

// A fault stops every kernel of its context for good, and leaves their blocks on the board.
static bool has_faulted(struct watched *watched, const struct patch_launch *launch)
{
    if (!watched->has_faulted &&
        probe_for_fault(launch->kernel->context, &watched->board->probed, watched->table)) {
        watched->has_faulted = true;
        inspect_notice("launch %llu of %.200s does not hang: a kernel's fault stopped it",
                       (unsigned long long)launch->number, launch->kernel->name);
    }
    return watched->has_faulted;
}

static void send_finding(void *context, const struct hang_finding *finding)
{
    struct watched *watched = context;
    const struct patch_launch *launch = find_launch(watched, finding->launch);
    watched->stalled =
        launch && (finding->is_over || !has_faulted(watched, launch)) ? launch : NULL;
    if (!watched->stalled)
        return;
    struct hang_stall stall = { finding->stalled_ns, finding->verdict, ends_process(finding) };
    if (finding->is_over)
        inspect_emit(INSPECTION_HANG_OVER, finding->launch, &stall.stalled_ns, sizeof(uint64_t));
    else
        inspect_emit(INSPECTION_HANG, finding->launch, &stall, sizeof(stall));
}

static void send_warps(struct watched *watched)
{
    if (watched->warp_count)
        inspect_emit(INSPECTION_HANG_WARPS, watched->stalled->id, watched->warps,
                     watched->warp_count * sizeof(*watched->warps));
    watched->warp_count = 0;
}

static void add_warp(void *context, struct hang_warp warp, const uint64_t *pcs)
{
    struct watched *watched = context;
    if (!watched->stalled)
        return;
    for (size_t i = 0; i < warp.place_count; i++)
        patch_locate(watched->stalled->kernel, pcs[i], &warp.places[i].function,
                     &warp.places[i].offset);
    watched->warps[watched->warp_count++] = warp;
    if (watched->warp_count == WARPS_IN_RECORD)
        send_warps(watched);
}

static void conclude(void *context, const struct hang_finding *finding)
{
    struct watched *watched = context;
    if (!watched->stalled)
        return;
    send_warps(watched);
    const uint32_t *counts = finding->warp_counts;
    bool is_stuck = finding->verdict == HANG_STUCK;
    inspect_notice("launch %llu of %.200s has %s for %.1f s (warps: %u looping, %u waiting, %u "
                   "unseen, %u exited)%s",
                   (unsigned long long)watched->stalled->number, watched->stalled->kernel->name,
                   is_stuck ? "made no progress" : "shown no sign of progress",
                   (double)finding->stalled_ns / 1e9, counts[HANG_POLLING] + counts[HANG_REPEATING],
                   counts[HANG_WAITING], counts[HANG_UNSEEN], counts[HANG_EXITED],
                   !is_stuck               ? ". It may be computing, and is left alone"
                   : ends_process(finding) ? ". Its process is ended once the trail is saved"
                                           : "");
    inspect_save();
    // Nothing gentler is sure to end a process that waits in the driver.
    if (ends_process(finding))
        kill(getpid(), SIGKILL);
}

static void look(struct watched *watched, uint64_t interval_ns)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    if (now_ns - watched->looked_ns < interval_ns)
        return;
    watched->looked_ns = now_ns;
    hang_watch_look(watched->watch, now_ns,
                    &(struct hang_listener){ send_finding, add_warp, conclude, watched });
}

static bool poll_context(struct patch_context *context, bool is_urgent)
{
    (void)is_urgent;
    look(context->state, LOOK_INTERVAL_NS);
    return false;
}

static void finish(struct patch_launch *launch, bool has_ended)
{
    struct watched *watched = launch->kernel->context->state;
    // The end of a stall can be sent only while its launch is known.
    if (has_ended && hang_watch_has_found(watched->watch, launch->id))
        look(watched, 0);
    watched->launches[launch->slot] = NULL;
}

static void close_context(struct patch_context *context)
{
    struct watched *watched = context->state;
    free(watched->watch);
    free(watched);
}

// --kind does not apply: a warp that was only partly watched would seem to stand still.
static const struct patch patches[] = {
    { SANITIZER_INSTRUCTION_BLOCK_ENTER, "hang_enter", 0 },
    { SANITIZER_INSTRUCTION_BLOCK_EXIT, "hang_exit", 0 },
    { SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "hang_global", 0 },
    { SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "hang_shared", 0 },
    { SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, "hang_local", 0 },
    { SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "hang_copy", 0 },
    { SANITIZER_INSTRUCTION_CUDA_BARRIER_ATTEMPT, "hang_mbarrier", 0 },
    { SANITIZER_INSTRUCTION_BARRIER, "hang_barrier_wait", 0 },
    { SANITIZER_INSTRUCTION_BARRIER_RELEASE, "hang_barrier_release", 0 },
    { SANITIZER_INSTRUCTION_SYNCWARP, "hang_warp_wait", 0 },
    { SANITIZER_INSTRUCTION_SYNCWARP_RELEASE, "hang_warp_release", 0 },
    { SANITIZER_INSTRUCTION_CLUSTER_BARRIER_WAIT_ENTRY, "hang_cluster_wait", 0 },
    { SANITIZER_INSTRUCTION_CLUSTER_BARRIER_WAIT, "hang_cluster_release", 0 },
    { 0 },
};

const struct patch_mode hang_mode = {
    .fatbin = hang_patches_fatbin,
    .patches = patches,
    .newest_needed = SANITIZER_INSTRUCTION_SYNCWARP_RELEASE,
    .open = open_context,
    .begin = begin,
    .poll = poll_context,
    .finish = finish,
    .close = close_context,
};
