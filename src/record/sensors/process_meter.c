#include "record/sensors/process_meter.h"

#include "record/sampling/proc_files.h"

#include <sys/param.h>

enum {
    THREADS_PER_ROUND = 32, // a process with more has its context switches read less often
    ROUNDS_PER_GPU_SEARCH = 8,
};

struct metered {
    uint32_t pid;
    bool is_older;   // than the recording
    bool is_ours;    // and not a stranger with the same pid
    bool is_nested;  // in a PID namespace, so the trail may know it by another number
    bool has_ended;  // and its last reading is made
    bool has_gone;   // its pid is free
    bool has_news;   // `usage` was read in this round
    bool has_totals; // `shown` is a basis for differences
    uint64_t clock_ns;
    struct usage usage;
    uint64_t read_ticks, switches_ticks; // the ends of its latest readings

    // For it and for the children that it has waited for.
    uint64_t shown[AMOUNT_COUNT];
    uint64_t high_water_bytes; // as the kernel last gave it
    uint64_t peak_bytes, children_peak_bytes;

    struct map thread_switches;
    unsigned rounds_since_switches, round_count;
    bool owes_switches, owes_gpu_search; // it has run since they were read
};

void process_meter_tell(struct process_meter *meter, const struct meter_news *news)
{
    pthread_mutex_lock(&meter->lock);
    *vector_push(&meter->news) = *news;
    pthread_mutex_unlock(&meter->lock);
}

static struct metered *find(const struct process_meter *meter, uint32_t pid)
{
    const struct map_entry *entry = map_find(&meter->by_pid, pid);
    return entry ? entry->pointer : NULL;
}

static struct metered *find_or_add(struct process_meter *meter, uint32_t pid, uint64_t start_ticks)
{
    struct map_entry *entry = map_insert(&meter->by_pid, pid);
    if (entry->pointer)
        return entry->pointer;
    struct metered *process = entry->pointer = xcalloc(1, sizeof(*process));
    bool is_older = start_ticks < meter->from_ticks;
    *process = (struct metered){ .pid = pid,
                                 .is_older = is_older,
                                 .has_totals = !is_older,
                                 .clock_ns = UINT64_MAX,
                                 .read_ticks = MAX(start_ticks, meter->from_ticks),
                                 .switches_ticks = MAX(start_ticks, meter->from_ticks) };
    *vector_push(&meter->processes) = process;
    return process;
}

static int compare_ticks(const void *a, const void *b)
{
    return COMPARE(((const struct meter_news *)a)->ticks, ((const struct meter_news *)b)->ticks);
}

// Starts take effect at once, and ends are appended to `ends`.
static void take_news(struct process_meter *meter, meter_news_list *ends)
{
    pthread_mutex_lock(&meter->lock);
    meter_news_list all = meter->news;
    meter->news = (meter_news_list){ 0 };
    pthread_mutex_unlock(&meter->lock);
    vector_sort(&all, compare_ticks);
    vector_for_each (news, &all) {
        if (news->has_ended)
            *vector_push(ends) = *news;
        else
            find_or_add(meter, news->pid, news->ticks);
    }
    vector_deinit(&all);
}

// Of the children of ours that were found gone. The others must wait for the next round, which will
// find that their own children have gone too.
static void take_late_ends(struct process_meter *meter, meter_news_list *ends)
{
    pthread_mutex_lock(&meter->lock);
    size_t kept = 0;
    vector_for_each (news, &meter->news) {
        const struct metered *process = find(meter, news->pid);
        if (news->has_ended && process && process->has_gone)
            *vector_push(ends) = *news;
        else
            meter->news.items[kept++] = *news;
    }
    meter->news.count = kept;
    pthread_mutex_unlock(&meter->lock);
}

static bool is_ours(const struct process_meter *meter, struct metered *process)
{
    if (meter->trusts_pids || process->is_ours)
        return true;
    if (!(process->is_ours = proc_is_descendant(process->pid)))
        return false;
    int64_t own_pid;
    process->is_nested =
        proc_read_status(process->pid, "NSpid", &own_pid) && own_pid != process->pid;
    return true;
}

// A process that has not run has nothing new, which makes idle ones nearly free.
static void look_at(struct process_meter *meter, struct metered *process)
{
    uint64_t clock_ns;
    process->has_gone = !usage_read_clock(process->pid, &clock_ns) ||
                        (process->clock_ns != UINT64_MAX && clock_ns < process->clock_ns);
    if (process->has_gone || process->has_ended || clock_ns == process->clock_ns ||
        !is_ours(meter, process))
        return;
    process->clock_ns = clock_ns;
    process->has_news = !process->is_nested && usage_read(process->pid, clock_ns, &process->usage);
    process->owes_switches = process->owes_gpu_search = true;
    meter->has_run = true;
}

static void pass_to_parent(const struct process_meter *meter, const struct metered *process)
{
    struct metered *parent = find(meter, process->usage.parent_pid);
    if (!parent || parent->usage.ignores_children)
        return;
    for (int i = 0; i < AMOUNT_COUNT; i++)
        parent->shown[i] += process->shown[i];
    uint64_t peak_bytes = MAX(process->peak_bytes, process->children_peak_bytes);
    parent->children_peak_bytes = MAX(parent->children_peak_bytes, peak_bytes);
}

static struct stored_reading *add(struct round *round, const struct metered *process,
                                  enum sensor sensor, uint64_t value, uint64_t end_ticks)
{
    struct stored_reading *reading = round_add(round, sensor, process->pid, "", value);
    reading->start_ticks =
        sensor == SENSOR_CONTEXT_SWITCHES ? process->switches_ticks : process->read_ticks;
    reading->end_ticks = MAX(end_ticks, reading->start_ticks);
    return reading;
}

static void show_total(struct round *round, struct metered *process, enum sensor sensor,
                       uint64_t total, uint64_t end_ticks)
{
    if (total <= process->shown[sensor])
        return;
    if (process->has_totals)
        add(round, process, sensor, total - process->shown[sensor], end_ticks);
    process->shown[sensor] = total;
}

static void show_memory(struct round *round, const struct metered *process, uint64_t bytes,
                        uint64_t peak_bytes, uint64_t end_ticks)
{
    peak_bytes = MAX(peak_bytes, bytes);
    if (bytes)
        add(round, process, SENSOR_MEMORY, bytes, end_ticks)->above = peak_bytes - bytes;
}

static void show_switches(struct round *round, struct metered *process)
{
    if (process->owes_switches) {
        if (++process->rounds_since_switches * THREADS_PER_ROUND < process->usage.thread_count &&
            process->has_totals && !round->is_last)
            return;
        uint64_t more =
            usage_read_new_switches(process->pid, &process->usage, &process->thread_switches);
        show_total(round, process, SENSOR_CONTEXT_SWITCHES,
                   process->shown[SENSOR_CONTEXT_SWITCHES] + more, round->end_ticks);
    }
    process->owes_switches = false;
    process->rounds_since_switches = 0;
    process->switches_ticks = MAX(process->switches_ticks, round->end_ticks);
}

static void show_living(struct round *round, struct metered *process)
{
    const struct usage *usage = &process->usage;
    for (enum sensor sensor = 0; process->has_news && sensor < (int)AMOUNT_COUNT; sensor++)
        if (sensor != SENSOR_CONTEXT_SWITCHES)
            show_total(round, process, sensor, usage->amounts[sensor], round->end_ticks);
    show_switches(round, process);
    // The kernel's high-water mark reveals a peak between two readings.
    bool has_peaked = process->has_totals && usage->peak_bytes != process->high_water_bytes;
    show_memory(round, process, usage->memory_bytes, has_peaked ? usage->peak_bytes : 0,
                round->end_ticks);
    process->high_water_bytes = usage->peak_bytes;
    process->peak_bytes = MAX(process->peak_bytes, usage->peak_bytes);
    process->has_totals |= process->has_news;
    process->has_news = false;
    process->read_ticks = MAX(process->read_ticks, round->end_ticks);
}

static void show_end(const struct process_meter *meter, struct round *round,
                     struct metered *process, const struct meter_news *end)
{
    // The total of context switches takes in threads that ended before the recording began.
    for (enum sensor sensor = 0; sensor < (int)AMOUNT_COUNT; sensor++)
        if (sensor != SENSOR_CONTEXT_SWITCHES || !process->is_older)
            show_total(round, process, sensor, end->usage.amounts[sensor], end->ticks);
    // It is the greatest of the process's, its children's and ours, each counted roughly.
    uint64_t peak_bytes = end->usage.peak_bytes;
    uint64_t others_bytes = MAX(process->children_peak_bytes, meter->own_peak_bytes);
    if (!process->has_totals || peak_bytes <= MAX(process->peak_bytes, others_bytes * 9 / 8))
        peak_bytes = 0;
    uint64_t bytes = process->usage.memory_bytes;
    show_memory(round, process, bytes ? bytes : peak_bytes, peak_bytes, end->ticks);
}

static void search_for_gpus(struct process_meter *meter, struct metered *process)
{
    // Programs mostly open their GPU early.
    unsigned count = process->round_count++;
    if (!process->owes_gpu_search ||
        (count > ROUNDS_PER_GPU_SEARCH && count % ROUNDS_PER_GPU_SEARCH))
        return;
    process->owes_gpu_search = false;
    meter->gpu_vendors |= usage_read_gpu_vendors(process->pid);
}

static void destroy(struct metered *process)
{
    map_deinit(&process->thread_switches);
    free(process);
}

static void forget_gone(struct process_meter *meter)
{
    size_t kept = 0;
    vector_for_each (process, &meter->processes) {
        if ((*process)->has_gone) {
            map_remove(&meter->by_pid, map_find(&meter->by_pid, (*process)->pid));
            destroy(*process);
        } else {
            meter->processes.items[kept++] = *process;
        }
    }
    meter->processes.count = kept;
}

void process_meter_read(struct process_meter *meter, struct round *round)
{
    meter_news_list ends = { 0 };
    take_news(meter, &ends);
    // Parents first: if one's totals have taken in a child, that child is then found gone.
    vector_for_each (process, &meter->processes)
        look_at(meter, *process);
    take_late_ends(meter, &ends);
    vector_for_each (end, &ends)
        find_or_add(meter, end->pid, MIN(round->start_ticks, end->ticks))->has_ended = true;

    for (size_t i = meter->processes.count; i-- > 0;) {
        const struct metered *process = meter->processes.items[i];
        if (process->has_gone && !process->has_ended)
            pass_to_parent(meter, process);
    }
    vector_for_each (end, &ends)
        show_end(meter, round, find(meter, end->pid), end);
    vector_deinit(&ends);
    forget_gone(meter);
    vector_for_each (process, &meter->processes) {
        if ((*process)->has_ended)
            continue;
        show_living(round, *process);
        if (!round->is_last)
            search_for_gpus(meter, *process);
    }
}

void process_meter_deinit(struct process_meter *meter)
{
    vector_for_each (process, &meter->processes)
        destroy(*process);
    vector_deinit(&meter->processes);
    map_deinit(&meter->by_pid);
    vector_deinit(&meter->news);
}
