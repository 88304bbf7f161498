// Walks through each device's work in the order of its starts.
#include "report/gpu/analysis.h"

#include <sys/param.h>

enum {
    // Work is put in order unless it starts before this much that arrived earlier.
    LOOKBACK = 1 << 17,
    BATCH_LAUNCHES = 1 << 16,
    MAX_QUEUE_DEPTH = 1 << 16,
    // A kernel's first run loads and tunes it. With this many runs, that is clearly a one-off.
    REPEATED_RUNS = 20,
    // Pinning gains nothing for less, since the driver sends it along with the command.
    MIN_PAGEABLE_BYTES = 64 << 10,
};

struct operation {
    uint64_t start_ns, end_ns, launch_ns;
    uint32_t name, thread, captured;
    enum activity activity;
    bool is_pageable, is_to_host;
};

struct sweep {
    struct analysis *analysis;
    struct gpu_device *device;
    uint32_t index;
    VECTOR(struct operation) waiting;
    bool is_unsorted;
    struct map transfer_numbers, kernels_seen;

    uint64_t now_ns; // all before it is counted
    uint64_t until_ns[ACTIVITY_COUNT];
    struct operation last;     // of those that have a length, the one that ends last
    struct operation pageable; // likewise
    uint32_t owner;            // the last thread to launch a kernel that is not a helper
    bool has_phases, has_started;
    struct stretch stretch;
    VECTOR(uint64_t) starts; // the latest ones
};

struct sweeps {
    struct analysis *analysis;
    struct sweep *items;
    size_t source;
    VECTOR(uint32_t) begun; // its devices that have had work
    struct error *error;
};

static void spread_add(struct spread *spread, uint64_t value)
{
    spread->least = spread->count++ ? MIN(spread->least, value) : value;
    spread->most = MAX(spread->most, value);
    spread->sum += (double)value;
}

static bool is_helper(const struct sweep *sweep, uint32_t thread)
{
    return thread != TIMELINE_NONE && is_helper_thread(&sweep->analysis->catalog->threads[thread]);
}

static struct launch *launch_of(struct sweep *sweep, const struct operation *operation,
                                enum phase phase)
{
    struct analysis *analysis = sweep->analysis;
    analysis->batch_from_ns = MIN(analysis->batch_from_ns, operation->launch_ns);
    analysis->batch_to_ns = MAX(analysis->batch_to_ns, operation->end_ns);
    struct launch *last = analysis->launches.count ? vector_last(&analysis->launches) : NULL;
    bool is_same_call = last && last->launch_ns == operation->launch_ns &&
                        last->thread == operation->thread && last->device == sweep->index &&
                        last->phase == phase;
    if (is_same_call && last->captured == operation->captured &&
        (!analysis->visit || last->name == operation->name))
        return last;
    struct launch *launch = vector_push(&analysis->launches);
    *launch = (struct launch){
        .launch_ns = operation->launch_ns,
        .idle_from_ns = operation->launch_ns,
        .end_ns = operation->end_ns,
        .device = sweep->index,
        .name = operation->name,
        .thread = operation->thread,
        .owner = is_helper(sweep, operation->thread) ? sweep->owner : TIMELINE_NONE,
        .captured = operation->captured,
        .phase = phase,
        .is_continued = is_same_call,
        .is_pageable = operation->is_pageable,
        .is_to_host = operation->is_to_host,
        .fault = FAULT_NONE,
    };
    return launch;
}

// Counts the busy time before `time_ns`. What is then left between now_ns and it was idle.
static void count_busy_time(struct sweep *sweep, uint64_t time_ns)
{
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        uint64_t pageable_ns = MIN(sweep->pageable.end_ns, time_ns);
        if (activity == ACTIVITY_COPYING && pageable_ns > sweep->now_ns)
            launch_of(sweep, &sweep->pageable, PHASE_STEADY)->pageable_ns +=
                pageable_ns - sweep->now_ns;
        uint64_t until_ns = MAX(MIN(sweep->until_ns[activity], time_ns), sweep->now_ns);
        sweep->device->busy_ns[activity] += until_ns - sweep->now_ns;
        sweep->now_ns = until_ns;
    }
}

static enum phase phase_before(struct sweep *sweep, const struct operation *operation)
{
    const struct profile *profile = sweep->analysis->profile;
    bool is_kernel = operation->activity != ACTIVITY_COPYING;
    if (sweep->has_started && !is_kernel)
        return PHASE_STEADY;
    bool is_startup = !sweep->has_started;
    sweep->has_started |= is_kernel || !profile->kinds[NAME_KERNEL].calls;
    if (is_kernel && profile->names[operation->name].calls >= REPEATED_RUNS)
        is_startup |= !map_insert(&sweep->kernels_seen, (uint64_t)operation->name + 1)->value++;
    return is_startup ? PHASE_STARTUP : PHASE_STEADY;
}

// Whether the trail or the window leaves out the start of the device's process.
static bool begins_midway(const struct sweep *sweep)
{
    const struct timeline_catalog *catalog = sweep->analysis->catalog;
    const struct timeline_process *process =
        &catalog->processes[catalog->devices[sweep->index].process];
    for (size_t i = 0; i < catalog->source_count; i++)
        if (catalog->sources[i].skipped_ns && catalog->sources[i].start_ns >= process->start_ns &&
            catalog->sources[i].start_ns < process->end_ns)
            return true;
    return sweep->analysis->profile->selection.from_ns > process->start_ns;
}

static void follow_stretch(struct sweep *sweep, const struct operation *operation,
                           const struct launch *launch)
{
    if (!launch->is_launch_bound) {
        sweep->stretch.operations = 0;
        return;
    }
    if (!sweep->stretch.operations++)
        sweep->stretch.from_ns = sweep->now_ns;
    sweep->stretch.to_ns = operation->end_ns;
    if (sweep->stretch.operations > sweep->device->launch_bound.operations)
        sweep->device->launch_bound = sweep->stretch;
}

static void count_gap(struct sweep *sweep, const struct operation *operation, struct launch *launch)
{
    uint64_t from_ns = sweep->now_ns;
    // Work that stays queued for long is waiting for something, unless it is amid a storm.
    bool is_held = operation->launch_ns < from_ns && operation->start_ns >= from_ns + SHORT_NS &&
                   sweep->stretch.operations < STORM_OPERATIONS;
    // A launch with more work is a graph's, which is already the cure for short operations.
    launch->is_short = !launch->is_continued && !launch->cost.kernels && !launch->cost.copies &&
                       !is_held && operation->end_ns - operation->start_ns < SHORT_NS;
    launch->is_launch_bound = launch->is_short && operation->launch_ns < from_ns + SHORT_NS;
    follow_stretch(sweep, operation, launch);
    if (operation->start_ns <= from_ns)
        return;

    sweep->now_ns = operation->start_ns;
    sweep->device->idle_ns[launch->phase] += operation->start_ns - from_ns;
    if (operation->thread == TIMELINE_NONE || operation->launch_ns > operation->start_ns) {
        launch->unexplained_ns += operation->start_ns - from_ns;
    } else if (operation->launch_ns < from_ns) {
        bool is_fresh = operation->start_ns - operation->launch_ns < SHORT_NS;
        *(is_fresh ? &launch->arriving_ns : &launch->queued_ns) += operation->start_ns - from_ns;
    } else {
        launch->idle_from_ns = from_ns;
        launch->latency_ns = operation->start_ns - operation->launch_ns;
        launch->is_handed_over =
            launch->owner != TIMELINE_NONE && !is_helper(sweep, sweep->last.thread);
        if (launch->phase == PHASE_STEADY)
            spread_add(&sweep->device->latency_ns, launch->latency_ns);
        // A wait that drained the device may have begun as early as the last launch.
        uint64_t since_ns = sweep->last.thread == TIMELINE_NONE ? from_ns : sweep->last.launch_ns;
        sweep->analysis->batch_from_ns = MIN(sweep->analysis->batch_from_ns, since_ns);
    }
}

// What was ahead of an operation is what started between its launch and its own start.
static void count_queue_depth(struct sweep *sweep, const struct operation *operation)
{
    size_t low = 0;
    for (size_t high = sweep->starts.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sweep->starts.items[middle] <= operation->launch_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (operation->thread != TIMELINE_NONE)
        spread_add(&sweep->device->queue_depth, MIN(sweep->starts.count - low, MAX_QUEUE_DEPTH));
    if (sweep->starts.count / 2 == MAX_QUEUE_DEPTH)
        vector_remove_front(&sweep->starts, MAX_QUEUE_DEPTH);
    *vector_push(&sweep->starts) = MAX(operation->start_ns, sweep->now_ns);
}

static void take(struct sweep *sweep, const struct operation *operation)
{
    uint64_t length_ns = operation->end_ns - operation->start_ns;
    bool is_copy = operation->activity == ACTIVITY_COPYING;
    struct launch *launch;
    if (length_ns) {
        sweep->analysis->report->is_estimate |= operation->start_ns < sweep->now_ns;
        count_busy_time(sweep, operation->start_ns);
        enum phase phase = sweep->has_phases ? phase_before(sweep, operation) : PHASE_STEADY;
        launch = launch_of(sweep, operation, phase);
        count_gap(sweep, operation, launch);
        count_queue_depth(sweep, operation);
        uint64_t *until_ns = &sweep->until_ns[operation->activity];
        *until_ns = MAX(*until_ns, operation->end_ns);
        if (operation->end_ns >= sweep->last.end_ns)
            sweep->last = *operation;
        if (operation->is_pageable && operation->end_ns > sweep->pageable.end_ns)
            sweep->pageable = *operation;
    } else {
        launch = launch_of(sweep, operation, PHASE_STEADY);
    }
    gpu_cost_add(&launch->cost, is_copy ? (struct gpu_cost){ .copies = 1, .copy_ns = length_ns }
                                        : (struct gpu_cost){ 1, .kernel_ns = length_ns });
    if (!is_copy && operation->thread != TIMELINE_NONE && !is_helper(sweep, operation->thread))
        sweep->owner = operation->thread;
}

static int compare_starts(const void *left, const void *right)
{
    const struct operation *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return COMPARE(a->start_ns, b->start_ns);
    return a->launch_ns != b->launch_ns ? COMPARE(a->launch_ns, b->launch_ns)
                                        : COMPARE(a->thread, b->thread);
}

static void take_all_but(struct sweep *sweep, size_t kept)
{
    if (sweep->is_unsorted)
        vector_sort(&sweep->waiting, compare_starts);
    sweep->is_unsorted = false;
    size_t count = sweep->waiting.count - kept;
    for (size_t i = 0; i < count; i++)
        take(sweep, &sweep->waiting.items[i]);
    vector_remove_front(&sweep->waiting, count);
}

static void count_tail(struct sweep *sweep)
{
    const struct analysis *analysis = sweep->analysis;
    struct gpu_device *device = sweep->device;
    device->to_ns = MAX(device->to_ns, sweep->last.end_ns);
    count_busy_time(sweep, device->to_ns);
    if (sweep->now_ns >= device->to_ns)
        return;
    uint32_t process = analysis->catalog->devices[sweep->index].process;
    uint64_t window_end_ns = analysis->profile->selection.to_ns;
    bool ends_midway =
        window_end_ns && window_end_ns < analysis->catalog->processes[process].end_ns;
    struct operation end = { .launch_ns = device->to_ns,
                             .end_ns = device->to_ns,
                             .name = TIMELINE_NONE,
                             .thread = sweep->last.thread };
    if (end.thread == TIMELINE_NONE || is_helper(sweep, end.thread))
        end.thread = sweep->owner;
    struct launch *launch = launch_of(sweep, &end, ends_midway ? PHASE_STEADY : PHASE_TAIL);
    device->idle_ns[launch->phase] += device->to_ns - sweep->now_ns;
    if (end.thread == TIMELINE_NONE)
        launch->unexplained_ns = device->to_ns - sweep->now_ns;
    else
        launch->idle_from_ns = sweep->now_ns;
    sweep->analysis->batch_from_ns = MIN(analysis->batch_from_ns, sweep->now_ns);
}

static bool is_pageable_at(const struct timeline_catalog *catalog, const struct timeline_work *work,
                           const char *side)
{
    const struct arg *arg = find_arg(catalog, work->args, side, ARG_LABEL);
    return arg && !strcmp(catalog->names[arg->as_label].text, "pageable");
}

static void note_copy(struct sweep *sweep, const struct timeline_work *work,
                      struct operation *operation)
{
    const struct timeline_catalog *catalog = sweep->analysis->catalog;
    bool is_pageable = is_pageable_at(catalog, work, "from") || is_pageable_at(catalog, work, "to");
    operation->activity = ACTIVITY_COPYING;
    operation->is_pageable = is_pageable && work->size_bytes >= MIN_PAGEABLE_BYTES;
    operation->is_to_host = sweep->analysis->roles[work->name] == ROLE_DOWNLOADS;

    // A copy that the window cut has all of its bytes in a part of its time.
    const struct timeline_selection *selection = &sweep->analysis->profile->selection;
    if (work->unfinished || operation->start_ns == operation->end_ns ||
        work->start_ns == selection->from_ns || work->end_ns == selection->to_ns)
        return;
    struct gpu_device *device = sweep->device;
    struct map_entry *number =
        map_insert(&sweep->transfer_numbers, ((uint64_t)work->name + 1) << 1 | is_pageable);
    if (!number->value) {
        *vector_push(&device->transfers) = (struct transfer){ work->name, is_pageable, 0, 0, 0 };
        number->value = device->transfers.count;
    }
    struct transfer *transfer = &device->transfers.items[number->value - 1];
    transfer->count++;
    transfer->size_bytes += work->size_bytes;
    transfer->total_ns += operation->end_ns - operation->start_ns;
}

static uint32_t captured_ranges(struct analysis *analysis, struct args args)
{
    uint32_t node = NODE_ROOT;
    for (size_t i = 0; i < args.count; i++)
        if (analysis->roles[args.items[i].name] == ROLE_CAPTURED &&
            args.items[i].type == ARG_LABEL &&
            analysis->catalog->names[args.items[i].as_label].kind == NAME_RANGE)
            node = ledger_child(&analysis->ledger, node, args.items[i].as_label);
    return node;
}

static void on_work(void *context, const struct timeline_work *work)
{
    struct sweeps *sweeps = context;
    struct analysis *analysis = sweeps->analysis;
    struct sweep *sweep = &sweeps->items[work->device];
    // Raw times may be reversed, or precede their launch.
    struct operation operation = {
        .start_ns = work->start_ns,
        .end_ns = MAX(work->start_ns, work->end_ns),
        .launch_ns = work->launch_thread == TIMELINE_NONE ? work->start_ns : work->launch_ns,
        .name = work->name,
        .thread = work->launch_thread,
        .captured = captured_ranges(analysis, work->args),
        .activity = analysis->roles[work->name] == ROLE_COMMUNICATES ? ACTIVITY_COMMUNICATING
                                                                     : ACTIVITY_COMPUTING,
    };
    if (analysis->catalog->names[work->name].kind == NAME_COPY)
        note_copy(sweep, work, &operation);
    if (!sweep->device->operations++)
        *vector_push(&sweeps->begun) = work->device;
    sweep->is_unsorted |=
        sweep->waiting.count && compare_starts(&operation, vector_last(&sweep->waiting)) < 0;
    *vector_push(&sweep->waiting) = operation;
    if (sweep->waiting.count / 2 == LOOKBACK)
        take_all_but(sweep, LOOKBACK);
}

static void sweep_init(struct sweep *sweep, struct analysis *analysis, uint32_t index)
{
    const struct timeline_catalog *catalog = analysis->catalog;
    const struct timeline_process *process = &catalog->processes[catalog->devices[index].process];
    struct gpu_device *device = &analysis->report->devices[index];
    device->from_ns = MAX(process->start_ns, analysis->profile->from_ns);
    device->to_ns = MAX(MIN(process->end_ns, analysis->profile->to_ns), device->from_ns);
    *sweep = (struct sweep){ .analysis = analysis,
                             .device = device,
                             .index = index,
                             .now_ns = device->from_ns,
                             .last.thread = TIMELINE_NONE,
                             .owner = TIMELINE_NONE };
    sweep->has_phases = !begins_midway(sweep);
    for (uint32_t i = 0; i < catalog->thread_count; i++)
        if (catalog->threads[i].process == catalog->devices[index].process &&
            catalog->threads[i].tid == process->pid && !is_helper(sweep, i))
            sweep->owner = i;
}

static int compare_transfers(const void *left, const void *right)
{
    const struct transfer *a = left, *b = right;
    return COMPARE(b->total_ns, a->total_ns);
}

static void sweep_finish(struct sweep *sweep)
{
    take_all_but(sweep, 0);
    count_tail(sweep);
    vector_sort(&sweep->device->transfers, compare_transfers);
    vector_deinit(&sweep->waiting);
    vector_deinit(&sweep->starts);
    map_deinit(&sweep->transfer_numbers);
    map_deinit(&sweep->kernels_seen);
}

static void charge_batch(struct sweeps *sweeps, size_t least_launches)
{
    if (sweeps->error)
        sweeps->analysis->launches.count = 0;
    else if (sweeps->analysis->launches.count >= least_launches)
        sweeps->error = charge_launches(sweeps->analysis);
}

// A device's work is all in one file.
static void finish_file(struct sweeps *sweeps)
{
    vector_for_each (index, &sweeps->begun) {
        sweeps->items[*index].device->source = sweeps->source;
        sweep_finish(&sweeps->items[*index]);
        charge_batch(sweeps, BATCH_LAUNCHES);
    }
    sweeps->begun.count = 0;
}

static void on_rest(void *context, size_t source)
{
    struct sweeps *sweeps = context;
    if (source != sweeps->source)
        finish_file(sweeps);
    sweeps->source = source;
    charge_batch(sweeps, BATCH_LAUNCHES);
}

struct error *sweep_devices(struct analysis *analysis)
{
    autofree struct sweep *items = xcalloc(analysis->catalog->device_count, sizeof(*items));
    for (uint32_t i = 0; i < analysis->catalog->device_count; i++)
        sweep_init(&items[i], analysis, i);
    struct sweeps sweeps = { .analysis = analysis, .items = items };
    struct timeline_selection selection = analysis->profile->selection;
    selection.skips_calls = true;
    struct timeline_visitor visitor = { .context = &sweeps, .work = on_work, .rest = on_rest };
    struct error *error = timeline_read(analysis->timeline, &selection, &visitor);
    if (error) {
        error_destroy(sweeps.error);
        sweeps.error = error;
    }
    finish_file(&sweeps);
    charge_batch(&sweeps, 1);
    vector_deinit(&sweeps.begun);
    return sweeps.error;
}
