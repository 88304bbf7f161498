#include "record/process.h"

#include "base/units.h"
#include "record/host_clock.h"
#include "record/inspect/inspector.h"
#include "record/openmp.h"
#include "record/sampling/sampler.h"

static void describe(struct process *process)
{
    sink_entry(process->recorder->sink,
               &(struct entry){ .type = ENTRY_PROCESS,
                                .id = process->id,
                                .process = { .name = process->name,
                                             .command = process->command,
                                             .start_ticks = process->start_ticks,
                                             .end_ticks = process->end_ticks,
                                             .pid = process->pid,
                                             .parent_pid = process->parent_pid } });
}

void process_change(struct process *process, uint64_t ticks)
{
    if (process->states.count && ticks < vector_last(&process->states)->ticks)
        ticks = vector_last(&process->states)->ticks;
    *vector_push(&process->states) =
        (struct process_state){ ticks, process->space.latest_layout,
                                process->is_paused || !process->recorder->has_begun };
}

static void set_paused(struct process *process, bool is_paused, uint64_t ticks)
{
    if (process->is_paused && ticks > process->paused_since_ticks)
        process->paused_ticks += ticks - process->paused_since_ticks;
    process->paused_since_ticks = ticks;
    process->is_paused = is_paused;
}

struct process *process_create(struct recorder *recorder, struct ring *ring, bool owns_ring)
{
    struct process *process = xcalloc(1, sizeof(*process));
    *process = (struct process){
        .recorder = recorder,
        .ring = owns_ring ? ring : NULL,
        .serial = ring->process_serial,
        .pid = ring->pid,
        .name = xstrdup(ring->name),
        .start_ticks = ring->start_ticks,
        .given_names = { .sink = recorder->sink },
        .launches = { .output = &recorder->work, .start_ticks = ring->start_ticks },
        .spans = { .output = &recorder->work, .slow_ranges = &recorder->slow_ranges },
    };
    sampler_meet_process(recorder->sampler, process);
    process_change(process, 0);
    describe(process);
    return process;
}

void inheritance_destroy(struct inheritance *inheritance)
{
    if (!inheritance)
        return;
    address_space_deinit(&inheritance->space);
    plugin_names_deinit(&inheritance->plugin_names);
    stack_set_deinit(&inheritance->stacks);
    free(inheritance->command);
    free(inheritance);
}

void process_destroy(struct process *process)
{
    address_space_deinit(&process->space);
    plugin_names_deinit(&process->plugin_names);
    map_for_each (entry, &process->thread_names)
        free(entry->pointer);
    map_deinit(&process->thread_names);
    map_deinit(&process->devices);
    given_names_deinit(&process->given_names);
    vector_deinit(&process->states);
    free(process->name);
    free(process->command);
    free(process);
}

static struct inheritance *bequeath(const struct process *process)
{
    struct inheritance *inheritance = xcalloc(1, sizeof(*inheritance));
    address_space_init_copy(&inheritance->space, &process->space);
    plugin_names_copy(&inheritance->plugin_names, &process->plugin_names);
    inheritance->command = xstrdup(process->command ? process->command : "");
    inheritance->is_paused = process->is_paused;
    return inheritance;
}

static void note_fork(struct process *process, uint64_t fork_id)
{
    struct map *forks = &process->recorder->forks;
    if (fork_id && !map_find(forks, fork_id))
        map_insert(forks, fork_id)->pointer = bequeath(process);
}

// The stacks stay in the inheritance for the child's thread, and may be filled in only later.
static void inherit(struct process *process, uint64_t parent_serial)
{
    struct recorder *recorder = process->recorder;
    const struct map_entry *fork = map_find(&recorder->forks, process->ring->fork_id);
    const struct map_entry *parent = map_find(&recorder->processes_by_serial, parent_serial);
    if (!fork && !parent)
        return;
    struct inheritance *inheritance = fork ? fork->pointer : bequeath(parent->pointer);
    address_space_deinit(&process->space);
    address_space_init_copy(&process->space, &inheritance->space);
    plugin_names_copy(&process->plugin_names, &inheritance->plugin_names);
    process->command = xstrdup(inheritance->command);
    set_paused(process, inheritance->is_paused, process->start_ticks);
    inheritance->is_claimed = true;
    process_change(process, 0);
    if (fork)
        process->fork_id = fork->key;
    else
        inheritance_destroy(inheritance);
}

static void take_description(struct process *process, uint64_t parent_serial,
                             struct cursor *payload)
{
    if (process->command)
        return;
    process->parent_pid = get_u32(payload);
    if (parent_serial) {
        inherit(process, parent_serial);
    } else {
        process->command = command_text(*payload);
        execs_arrive(&process->recorder->execs, process->pid, process->ring->start_ticks);
        workers_describe(process->recorder->workers, process->recorder->sink, process->pid,
                         process->id);
    }
    describe(process);
}

static void take_module(struct process *process, uint64_t ticks, struct cursor *payload)
{
    struct mapping mapping = { .low = get_varint(payload) };
    mapping.high = get_varint(payload);
    mapping.bias = get_varint(payload);
    uint64_t identity = get_varint(payload);
    const char *path = get_text(payload);
    if (payload->failed)
        return;
    mapping.module = modules_find(&process->recorder->modules, path, identity);
    openmp_meet_module(process, mapping.module);
    if (address_space_load(&process->space, mapping))
        process_change(process, ticks);
}

static uint32_t describe_device(struct process *process, uint32_t number, const char *name,
                                const char *time_source)
{
    struct map_entry *entry = map_insert(&process->devices, (uint64_t)number + 1);
    if (!entry->value)
        entry->value = ++process->recorder->device_count;
    sink_entry(process->recorder->sink,
               &(struct entry){
                   .type = ENTRY_DEVICE,
                   .id = (uint32_t)entry->value - 1,
                   .device = { name, time_source, process->id, number & WIRE_SHOWN_DEVICE_BITS } });
    return (uint32_t)entry->value - 1;
}

uint32_t process_device(struct process *process, uint32_t number)
{
    const struct map_entry *entry = map_find(&process->devices, (uint64_t)number + 1);
    return entry ? (uint32_t)entry->value - 1 : describe_device(process, number, "", "");
}

static void take_device_clock(struct process *process, uint32_t number, struct cursor *payload)
{
    struct entry entry = { .type = ENTRY_DEVICE_CLOCK, .id = process_device(process, number) };
    entry.device_clock.device_ticks = get_varint(payload);
    entry.device_clock.host_ticks = get_varint(payload);
    sink_entry(process->recorder->sink, &entry);
}

static void take_object_name(struct process *process, enum wire_object kind, struct cursor *payload)
{
    uint64_t object = get_varint(payload);
    const char *text = get_text(payload);
    if (kind == WIRE_OBJECT_DEVICE)
        given_names_write(&process->given_names, process_device(process, (uint32_t)object),
                          ENTRY_WHOLE_DEVICE, text);
    else
        given_names_name(&process->given_names, object, text);
}

static void take_binding(struct process *process, struct cursor *payload)
{
    _Static_assert(WIRE_ANY_STREAM == ENTRY_WHOLE_DEVICE, "streams are stored as they are");
    uint64_t handle = get_varint(payload);
    uint32_t device = process_device(process, get_u32(payload));
    get_u32(payload); // the context
    given_names_bind(&process->given_names, handle, device, get_u32(payload));
}

static void take_exec(struct process *process, uint32_t pid, uint64_t ticks, struct cursor *payload)
{
    uint64_t began_ticks = get_varint(payload);
    bool is_own = pid == process->pid;
    if (is_own)
        process->exec_ticks = ticks;
    execs_await(&process->recorder->execs, pid, is_own ? process->parent_pid : process->pid,
                began_ticks < ticks ? began_ticks : ticks, *payload);
}

// Returns false if it makes no sense.
static bool take_record(struct process *process, struct ring_event *event)
{
    struct cursor *payload = &event->payload;
    uint64_t value = wire_address(event->slot);
    switch (wire_type(event->slot)) {
    case WIRE_PROCESS:
        take_description(process, value, payload);
        break;
    case WIRE_MODULE:
        take_module(process, event->ticks, payload);
        break;
    case WIRE_FORK:
        note_fork(process, value);
        break;
    case WIRE_NAME:
        plugin_names_add(&process->plugin_names, value, get_text(payload));
        break;
    case WIRE_CODE_NAME:
        openmp_take_name(process, value, payload);
        break;
    case WIRE_NOTICE:
        sink_notice(process->recorder->sink, "%s", get_text(payload));
        inspector_hear_notice(process->recorder->inspector);
        break;
    case WIRE_THREAD_NAME: {
        struct map_entry *entry = map_insert(&process->thread_names, value + 1);
        free(entry->pointer);
        entry->pointer = xstrdup(get_text(payload));
        break;
    }
    case WIRE_DEVICE: {
        const char *name = get_text(payload);
        describe_device(process, (uint32_t)value, name, get_text(payload));
        break;
    }
    case WIRE_DEVICE_CLOCK:
        take_device_clock(process, (uint32_t)value, payload);
        break;
    case WIRE_OBJECT_NAME:
        take_object_name(process, (enum wire_object)value, payload);
        break;
    case WIRE_BIND:
        take_binding(process, payload);
        break;
    case WIRE_PAUSE:
        set_paused(process, value, event->ticks);
        process_change(process, event->ticks);
        break;
    case WIRE_EXEC:
        take_exec(process, (uint32_t)value, event->ticks, payload);
        break;
    case WIRE_EXEC_FAILED:
        if (value == process->pid)
            process->exec_ticks = 0;
        execs_cancel(&process->recorder->execs, (uint32_t)value);
        break;
    case WIRE_INSPECTION:
    case WIRE_SAVE:
        return inspector_take(process->recorder->inspector, process, event);
    default:
        return false;
    }
    return !payload->failed;
}

void process_drain(struct process *process)
{
    struct recorder *recorder = process->recorder;
    struct ring *ring = process->ring;
    if (!ring)
        return;
    struct ring_event event;
    for (enum ring_result result; (result = ring_read(ring, recorder->max_ticks, &event));)
        if (result == RING_EVENT &&
            (wire_kind(event.slot) != WIRE_RECORD || !take_record(process, &event)))
            ring->corrupt_slots++;
    recorder->lost[LOSS_CORRUPT] += ring->corrupt_slots;
    ring->corrupt_slots = 0;
}

uint64_t process_last_ticks(const struct process *process)
{
    if (process->exec_ticks && process->ring && process->ring->writer_died)
        return process->exec_ticks;
    return process->died_ticks ? process->died_ticks : process->recorder->settled_ticks;
}

static bool has_been_replaced(const struct process *process)
{
    const struct ring *ring = process->ring;
    if (!process->exec_ticks || !ring || !ring->writer_died)
        return false;
    // If the first thread had left already, its death does not show that the exec succeeded.
    return !ring->shared->outlives_writer || !process_exists(process->pid) ||
           execs_has_arrived(&process->recorder->execs, process->pid, process->exec_ticks);
}

static bool has_died(const struct process *process)
{
    const struct ring *ring = process->ring;
    if (process->thread_count || (ring && !ring->writer_died))
        return false;
    return !ring || !ring->shared->outlives_writer || process->is_replaced ||
           !process_exists(process->pid);
}

void process_settle(struct process *process)
{
    if (process->end_ticks)
        return;
    process->is_replaced = has_been_replaced(process);
    launches_join(&process->launches);
    spans_join(&process->spans);

    // Every thread has passed these.
    size_t old = 0;
    while (old + 1 < process->states.count &&
           process->states.items[old + 1].ticks <= process->recorder->settled_ticks)
        old++;
    vector_remove_front(&process->states, old);
    process->forgotten_states += old;
    if (old)
        address_space_forget_before(&process->space, process->states.items[0].layout);

    // It ends a round later, which finds any thread that began just before its death.
    if (has_died(process) && process->died_ticks)
        process_end(process);
    else if (has_died(process))
        process->died_ticks = process->recorder->settled_ticks;
}

void process_end(struct process *process)
{
    if (process->end_ticks)
        return;
    struct recorder *recorder = process->recorder;
    uint64_t ticks = process_last_ticks(process);
    process->end_ticks = ticks > process->start_ticks ? ticks : process->start_ticks + 1;
    launches_finish(&process->launches, process->end_ticks);
    spans_finish(&process->spans, process->end_ticks);
    inspector_end_process(recorder->inspector, process);
    describe(process);
    set_paused(process, false, process->end_ticks);
    if (process->paused_ticks) {
        autofree char *note =
            xasprintf("%s (pid %u) paused its recording for %s in all", process->name, process->pid,
                      format_duration(host_clock_ns_in(process->paused_ticks)).text);
        sink_note(recorder->sink, note);
    }
    map_deinit(&process->space.sites);
    struct map_entry *fork = map_find(&recorder->forks, process->fork_id);
    if (fork) {
        inheritance_destroy(fork->pointer);
        map_remove(&recorder->forks, fork);
    }
    if (process->ring)
        arena_release(recorder->arena, process->ring);
    process->ring = NULL;
}
