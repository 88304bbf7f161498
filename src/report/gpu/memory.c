// Follows how much device memory each process holds, from the arguments of its API calls, or else
// how much a sensor saw in use.
#include "report/gpu/analysis.h"

#include "timeline/readings.h"

#include <sys/param.h>

enum {
    // Threads' calls are put in order unless one precedes this many that arrived earlier.
    LOOKBACK = 1 << 17
};

// A free has no size.
struct change {
    uint64_t time_ns, address, size_bytes;
    uint32_t device;
};

struct block {
    uint64_t size_bytes;
    uint32_t device;
};

struct heap {
    VECTOR(struct change) waiting;
    uint64_t now_ns;
    bool has_paused;
    struct map blocks; // by address
};

struct memory_pass {
    struct analysis *analysis;
    struct heap *heaps; // for each process
    uint64_t *since_ns; // for each device: when it came to hold its end_bytes
};

static size_t step_at(const struct gpu_device *device, uint64_t time_ns)
{
    return (size_t)((unsigned __int128)(time_ns - device->from_ns) * MEMORY_STEPS /
                    (device->to_ns - device->from_ns));
}

static void count_level(struct gpu_device *device, uint64_t from_ns, uint64_t to_ns,
                        uint64_t size_bytes)
{
    struct memory_use *use = &device->memory;
    from_ns = MAX(from_ns, device->from_ns);
    to_ns = MIN(to_ns, device->to_ns);
    if (from_ns >= to_ns)
        return;
    for (size_t i = step_at(device, from_ns); i <= step_at(device, to_ns - 1); i++)
        use->step_bytes[i] = MAX(use->step_bytes[i], size_bytes);
    if (size_bytes > use->peak_bytes || !use->peak_ns) {
        use->peak_bytes = size_bytes;
        use->peak_ns = from_ns;
    }
}

// Counts what the device has held until this time.
static struct memory_use *hold_until(struct memory_pass *pass, uint32_t index, uint64_t time_ns)
{
    struct gpu_device *device = &pass->analysis->report->devices[index];
    count_level(device, pass->since_ns[index], time_ns, device->memory.end_bytes);
    pass->since_ns[index] = MAX(pass->since_ns[index], time_ns);
    return &device->memory;
}

static void apply(struct memory_pass *pass, struct heap *heap, const struct change *change)
{
    pass->analysis->report->is_estimate |= change->time_ns < heap->now_ns;
    heap->now_ns = change->time_ns;
    // An address that is handed out again was freed, even if we did not see that.
    struct map_entry *entry = map_find(&heap->blocks, change->address);
    if (entry) {
        autofree struct block *old = entry->pointer;
        hold_until(pass, old->device, change->time_ns)->end_bytes -= old->size_bytes;
        map_remove(&heap->blocks, entry);
    }
    if (!change->size_bytes)
        return;
    struct block *block = xcalloc(1, sizeof(*block));
    *block = (struct block){ change->size_bytes, change->device };
    map_insert(&heap->blocks, change->address)->pointer = block;
    struct memory_use *use = hold_until(pass, change->device, change->time_ns);
    use->is_known = true;
    use->end_bytes += change->size_bytes;
    use->allocations += change->time_ns >= pass->analysis->profile->from_ns;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static void apply_all_but(struct memory_pass *pass, struct heap *heap, size_t kept)
{
    vector_sort(&heap->waiting, compare_changes);
    size_t count = heap->waiting.count - kept;
    for (size_t i = 0; i < count; i++)
        apply(pass, heap, &heap->waiting.items[i]);
    vector_remove_front(&heap->waiting, count);
}

// The one that the call names, or else the first that the process gave work to.
static uint32_t device_of(const struct analysis *analysis, uint32_t process, struct args args)
{
    const struct timeline_catalog *catalog = analysis->catalog;
    const struct arg *number = find_arg(catalog, args, "allocated_on", ARG_UINT);
    for (uint32_t i = 0; i < catalog->device_count; i++)
        if (catalog->devices[i].process == process &&
            (number ? catalog->devices[i].number == number->as_uint
                    : analysis->report->devices[i].operations != 0))
            return i;
    return TIMELINE_NONE;
}

static uint64_t address_in(const struct timeline_catalog *catalog, struct args args,
                           const char *name)
{
    const struct arg *arg = find_arg(catalog, args, name, ARG_POINTER);
    arg = arg ? arg : find_arg(catalog, args, name, ARG_HANDLE);
    return arg ? arg->as_uint : 0;
}

// Memory is held from the end of one call to the start of another, so that when another thread is
// given the same address, that comes after the free.
static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    if (!details)
        return;
    struct memory_pass *pass = context;
    const struct timeline_catalog *catalog = pass->analysis->catalog;
    uint32_t process = catalog->threads[stack->thread].process;
    const struct arg *size = find_arg(catalog, details->args, "allocated_bytes", ARG_UINT);
    struct change change = { .time_ns = size ? end_ns : stack->frames[stack->depth - 1].start_ns,
                             .address =
                                 address_in(catalog, details->args, size ? "allocated" : "freed") };
    if (size) {
        change.size_bytes = size->as_uint;
        change.device = device_of(pass->analysis, process, details->args);
    }
    if (!change.address || change.device == TIMELINE_NONE)
        return;
    struct heap *heap = &pass->heaps[process];
    *vector_push(&heap->waiting) = change;
    if (heap->waiting.count / 2 == LOOKBACK)
        apply_all_but(pass, heap, LOOKBACK);
}

static void on_pause(void *context, uint32_t thread, uint64_t time_ns)
{
    (void)time_ns;
    struct memory_pass *pass = context;
    pass->heaps[pass->analysis->catalog->threads[thread].process].has_paused = true;
}

static bool skip_leaf(void *context, struct timeline_stack *stack, uint32_t name,
                      uint64_t length_ns)
{
    (void)context, (void)stack, (void)name, (void)length_ns;
    return true;
}

static bool has_allocations(const struct timeline_catalog *catalog)
{
    for (size_t i = 0; i < catalog->name_count; i++)
        if (catalog->names[i].kind == NAME_LABEL &&
            !strcmp(catalog->names[i].text, "allocated_bytes"))
            return true;
    return false;
}

static struct error *follow_allocations(struct analysis *analysis)
{
    const struct timeline_catalog *catalog = analysis->catalog;
    if (!has_allocations(catalog))
        return NULL;
    autofree struct heap *heaps = xcalloc(catalog->process_count, sizeof(*heaps));
    autofree uint64_t *since_ns = xcalloc(catalog->device_count, sizeof(*since_ns));
    struct memory_pass pass = { analysis, heaps, since_ns };
    // What is held in a window may have been allocated at any earlier time, and by any thread.
    struct timeline_selection selection = { .to_ns = analysis->profile->selection.to_ns,
                                            .activity = analysis->profile->selection.activity };
    struct timeline_visitor visitor = {
        .context = &pass, .leave = on_leave, .leaf = skip_leaf, .pause = on_pause
    };
    struct error *error = timeline_read(analysis->timeline, &selection, &visitor);
    for (struct heap *heap = heaps; heap < heaps + catalog->process_count; heap++) {
        apply_all_but(&pass, heap, 0);
        vector_deinit(&heap->waiting);
        map_for_each (entry, &heap->blocks)
            free(entry->pointer);
        map_deinit(&heap->blocks);
    }
    for (uint32_t i = 0; i < catalog->device_count; i++) {
        hold_until(&pass, i, UINT64_MAX);
        uint32_t process = catalog->devices[i].process;
        struct memory_use *use = &analysis->report->devices[i].memory;
        use->is_partial =
            use->is_known && (heaps[process].has_paused ||
                              catalog->sources[catalog->processes[process].source].skipped_ns);
    }
    return error;
}

struct sensor_pass {
    const struct analysis *analysis;
    uint64_t *series; // for each device: 0, the one that has its name, or UINT64_MAX for several
};

static void on_reading(void *context, const struct timeline_reading *reading)
{
    const struct sensor_pass *pass = context;
    const struct timeline_catalog *catalog = pass->analysis->catalog;
    for (size_t i = 0; reading->sensor == SENSOR_GPU_MEMORY && i < catalog->device_count; i++) {
        struct gpu_device *device = &pass->analysis->report->devices[i];
        if (device->source != reading->source || device->memory.is_known ||
            strcmp(catalog->devices[i].name, reading->label))
            continue;
        bool is_alone = !pass->series[i] || pass->series[i] == reading->series;
        pass->series[i] = is_alone ? reading->series : UINT64_MAX;
        count_level(device, reading->start_ns, reading->end_ns, reading->peak);
        if (reading->start_ns < device->to_ns)
            device->memory.end_bytes = reading->value;
    }
}

// A process numbers GPUs in its own way, so only a name that no other GPU has can match the two.
static void follow_sensors(struct analysis *analysis)
{
    autofree uint64_t *series = xcalloc(analysis->catalog->device_count, sizeof(*series));
    timeline_read_sensors(analysis->timeline, &analysis->profile->selection, on_reading,
                          &(struct sensor_pass){ analysis, series });
    for (size_t i = 0; i < analysis->catalog->device_count; i++) {
        struct memory_use *use = &analysis->report->devices[i].memory;
        use->is_sensed = series[i] && series[i] != UINT64_MAX;
        use->is_known |= use->is_sensed;
    }
}

struct error *follow_memory(struct analysis *analysis)
{
    struct error *error = follow_allocations(analysis);
    if (!error)
        follow_sensors(analysis);
    return error;
}
